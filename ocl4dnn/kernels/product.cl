// What every tiled product shares: which tile a work-group computes, where its operands are, and the store.
// See ProductParams for the problem. Rows and columns past the edge read the last valid one and are never stored.
#pragma once
#include "epilogue.cl"

// How a float kernel reads the right operand.
#define RIGHT_QUADS 0  // rows are contiguous and aligned: four columns a load
#define RIGHT_BLOCKS 1 // a tile's k values are successive channels of one tap
#define RIGHT_TAPS 2   // every k has its own tap

#define PRODUCT_ARGUMENTS \
    IN(LEFT_TYPE, left), IN(RIGHT_TYPE, right), IN(i32, taps), OUT(OUT_TYPE, out), OUT(f32, partial), \
    EPILOGUE_ARGUMENTS, struct ProductParams p

struct Tile {
    int first_row;
    int first_column;
    int first_k;
    int end_k;
    int batch[2];
    int part; // batch and split, flattened
};

INLINE void locate_batch(const struct ProductParams* p, int batch, struct Tile* tile) {
    tile->batch[1] = peel(&batch, p->inner_batch);
    tile->batch[0] = batch;
}

// Row tiles come first, so that work-groups which run together share columns in the cache.
INLINE struct Tile locate_tile(const struct ProductParams* p, int tile_rows, int tile_columns) {
    struct Tile tile;
    int index = get_group_id(0);
    tile.first_row = peel(&index, p->row_tiles) * tile_rows;
    tile.first_column = peel(&index, p->column_tiles) * tile_columns;
    tile.part = index;
    tile.first_k = peel(&index, p->splits) * p->depth_per_split;
    tile.end_k = min(p->depth, tile.first_k + p->depth_per_split);
    locate_batch(p, index, &tile);
    return tile;
}

#define BATCH_OFFSET(tile, stride) ((tile)->batch[0] * (stride)[0] + (tile)->batch[1] * (stride)[1])

INLINE int left_row_start(const struct ProductParams* p, const struct Tile* tile, int row) {
    return BATCH_OFFSET(tile, p->left_batch_stride) + min(tile->first_row + row, p->rows - 1) * p->left_row_stride;
}

// A column's window in the right operand.
struct Column {
    int start;
    uint above_start;
    uint below_end;
};

INLINE struct Column locate_column(const struct ProductParams* p, const struct Tile* tile, int column) {
    int image = min(tile->first_column + column, p->columns - (RIGHT_MODE == RIGHT_QUADS ? 4 : 1));
    int z = peel(&image, p->pixels);
    const int x = peel(&z, p->out_width);
    const int y = peel(&z, p->out_height);
    const uint position = z * p->position_step[0] + y * p->position_step[1] + x * p->position_step[2];
    const struct Column result = {BATCH_OFFSET(tile, p->right_batch_stride) + image * p->right_image_stride +
                                      z * p->right_pixel_stride[0] + y * p->right_pixel_stride[1] +
                                      x * p->right_pixel_stride[2],
                                  p->above_start + position, p->below_end - position};
    return result;
}

// A tap is an offset from the window's start, and the tap's position as bit fields.
// Without a table, k is a channel of a window of one pixel.
INLINE int2 tap_of(const struct ProductParams* p, global const int* taps, int k) {
    k = min(k, p->depth - 1);
    return taps ? ((global const int2*)taps)[k] : (int2)(k * p->right_depth_stride, 0);
}

// Tests both bounds of all three axes at once. Each axis has a bit field whose top bit, the guard,
// stays set exactly as long as the field's distance from the bound is not negative.
INLINE bool tap_is_inside(const struct ProductParams* p, struct Column column, int2 tap) {
    return ((column.above_start + (uint)tap.y) & (column.below_end - (uint)tap.y) & p->guard_bits) == p->guard_bits;
}

// Four successive columns of the output.
struct Quad {
    int count;
    int column;
    int first_channel;
    int out[4];
    int addend[4];
#if CHANNEL_IS_COLUMN
    int4 terms[4];
#endif
};

INLINE struct Quad locate_quad(const struct ProductParams* p, const struct Epilogue* e, const struct Tile* tile,
                               int column, int out_at) {
    struct Quad quad;
    quad.column = tile->first_column + column;
    quad.count = p->columns - quad.column;
    quad.first_channel = tile->batch[1] * p->channel_batch_stride;
    UNROLL for (int i = 0; i < 4; ++i) {
        int image = min(quad.column + i, p->columns - 1);
        const int pixel = peel(&image, p->pixels);
        quad.out[i] = out_at + BATCH_OFFSET(tile, p->out_batch_stride) + image * p->out_image_stride + pixel;
        quad.addend[i] = e->addend_at + BATCH_OFFSET(tile, e->p.addend_batch_stride) +
                         image * e->p.addend_image_stride + pixel * e->p.addend_pixel_stride;
#if CHANNEL_IS_COLUMN
        quad.terms[i] = channel_terms(e, pixel);
#endif
    }
    return quad;
}

// Apart from store_quad(), so that a kernel can have several of these loads in flight.
INLINE float4 load_addends(const struct ProductParams* p, const struct Epilogue* e, const struct Quad* quad, int row) {
    if (!e->addend)
        return 0.0f;
    const int offset = min(row, p->rows - 1) * e->p.addend_row_stride;
    if (p->aligned_quads)
        return convert_float4(LOAD4(ADDEND_TYPE, e->addend, (quad->addend[3] & ~3) + offset));
    float values[4];
    UNROLL for (int i = 0; i < 4; ++i)
        values[i] = LOAD(ADDEND_TYPE, e->addend, quad->addend[i] + offset);
    return QUAD_OF(float4, values);
}

INLINE int4 row_terms(const struct ProductParams* p, const struct Epilogue* e, const struct Quad* quad, int row) {
    return CHANNEL_IS_COLUMN ? (int4)(0) : channel_terms(e, quad->first_channel + min(row, p->rows - 1));
}

INLINE void store_quad(const struct ProductParams* p, const struct Epilogue* e, const struct Quad* quad,
                       global STORED(OUT_TYPE) * out, int row, sum4_t sums, int4 terms, float4 addends) {
    if (row >= p->rows || quad->count <= 0)
        return;
    sum_t sum[4];
    float addend[4];
    float result[4];
    SPREAD(sum, sums);
    SPREAD(addend, addends);
    UNROLL for (int i = 0; i < 4; ++i) {
#if CHANNEL_IS_COLUMN
        terms = quad->terms[i];
#endif
        result[i] = finish(e, sum[i], terms, addend[i]);
    }
    const int offset = row * p->out_row_stride;
    if (p->aligned_quads) {
        emit_quad(e, out, quad->out[0] + offset, result);
    } else {
        UNROLL for (int i = 0; i < 4; ++i)
            if (i < quad->count)
                emit(e, out, quad->out[i] + offset, result[i]);
    }
}

// A split sum leaves its parts, with rows padded to whole quads, for product_finish.cl to add in a fixed order.
INLINE int partial_index(const struct ProductParams* p, int part, int row, int column) {
    return (part * p->rows + row) * ((p->columns + 3) & ~3) + column;
}

INLINE void store_partial(const struct ProductParams* p, const struct Tile* tile, global float* partial, int row,
                          int column, float4 sums) {
    if (row < p->rows && column < p->columns)
        STORE4(f32, partial, partial_index(p, tile->part, row, column), sums);
}
