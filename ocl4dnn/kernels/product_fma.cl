// The portable float product, in OpenCL C 1.2.
//
// A work-group computes TILE_M x TILE_N sums, TILE_K values of k at a time. While it multiplies one pair of
// tiles in local memory, the next pair is on its way into registers. A work-item holds PART_M x PART_N sums,
// as 4 x 4 blocks that are spread over the tile so that neighbours read neighbouring quads:
//
//            ITEMS_N quads   ITEMS_N quads
//           +---------------+---------------+
//   ITEMS_M | # . . .       | # . . .       |
//    quads  | . . . .       | . . . .       |      # = the blocks of work-item 0,
//           +---------------+---------------+          for PART_M = PART_N = 8
//           | # . . .       | # . . .       |
#include "product.cl"

#define ITEMS_M (TILE_M / PART_M)
#define ITEMS_N (TILE_N / PART_N)
#define CEIL(a, b) (((a) + (b) - 1) / (b))

#define LEFT_ACROSS (TILE_K / 4)
#define LEFT_LOADS CEIL(TILE_M * LEFT_ACROSS, GROUP_SIZE)
#define RIGHT_WIDTH (RIGHT_MODE == RIGHT_QUADS ? 4 : 1)
#define RIGHT_ACROSS (TILE_N / RIGHT_WIDTH)
#define RIGHT_DOWN (GROUP_SIZE / RIGHT_ACROSS)
#define RIGHT_LOADS CEIL(TILE_K, RIGHT_DOWN)

// The left tile is stored transposed. One quad of padding spreads those stores over the banks.
#define LEFT_PITCH (TILE_M / 4 + 1)

INLINE float4 fetch_left(global const STORED(LEFT_TYPE) * left, int start, int k, int end_k) {
#if LEFT_QUADS
    return k < end_k ? LOAD4(LEFT_TYPE, left, start + k) : (float4)(0.0f);
#else
    float values[4];
    UNROLL for (int i = 0; i < 4; ++i)
        values[i] = k + i < end_k ? LOAD(LEFT_TYPE, left, start + k + i) : 0.0f;
    return QUAD_OF(float4, values);
#endif
}

KERNEL product_fma(PRODUCT_ARGUMENTS) {
    local float4 left_tile[2][TILE_K][LEFT_PITCH];
    local float4 right_tile[2][TILE_K][TILE_N / 4];
    const int item = get_local_id(0);
    const struct Tile tile = locate_tile(&p, TILE_M, TILE_N);

    const int left_k = item % LEFT_ACROSS * 4;
    int left_start[LEFT_LOADS];
    UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
        left_start[i] = left_at + left_row_start(&p, &tile, (item + i * GROUP_SIZE) / LEFT_ACROSS);
    const int right_k = item / RIGHT_ACROSS;
    struct Column column = locate_column(&p, &tile, item % RIGHT_ACROSS * RIGHT_WIDTH);
    column.start += right_at;

    float4 sums[PART_M][PART_N / 4];
    UNROLL for (int m = 0; m < PART_M; ++m)
        UNROLL for (int n = 0; n < PART_N / 4; ++n)
            sums[m][n] = 0.0f;

    // The first turn only fetches and the last one only multiplies.
    int buffer = 0;
    int2 block_tap = tap_of(&p, taps, tile.first_k);
    for (int k0 = tile.first_k; k0 < tile.end_k + TILE_K; k0 += TILE_K) {
        float4 next_left[LEFT_LOADS];
        UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
            next_left[i] = fetch_left(left, left_start[i], k0 + left_k, tile.end_k);
        float4 next_right[RIGHT_LOADS];
        UNROLL for (int i = 0; i < RIGHT_LOADS; ++i) {
            const int down = right_k + i * RIGHT_DOWN;
            next_right[i] = 0.0f;
#if RIGHT_MODE == RIGHT_QUADS
            if (k0 + down < tile.end_k)
                next_right[i] = LOAD4(RIGHT_TYPE, right, column.start + (k0 + down) * p.right_depth_stride);
#else
            const int2 tap = RIGHT_MODE == RIGHT_TAPS ? tap_of(&p, taps, k0 + down) : block_tap;
            const int channel = RIGHT_MODE == RIGHT_TAPS ? 0 : down * p.right_depth_stride;
            if (k0 + down < tile.end_k && down < TILE_K && tap_is_inside(&p, column, tap))
                next_right[i].x = LOAD(RIGHT_TYPE, right, column.start + tap.x + channel);
#endif
        }
        if (RIGHT_MODE == RIGHT_BLOCKS)
            block_tap = tap_of(&p, taps, k0 + TILE_K);

        if (k0 > tile.first_k) {
            UNROLL for (int k = 0; k < TILE_K; ++k) {
                float a[PART_M];
                float4 b[PART_N / 4];
                UNROLL for (int m = 0; m < PART_M / 4; ++m) {
                    const float4 quad = left_tile[buffer][k][m * ITEMS_M + item / ITEMS_N];
                    SPREAD(a + 4 * m, quad);
                }
                UNROLL for (int n = 0; n < PART_N / 4; ++n)
                    b[n] = right_tile[buffer][k][n * ITEMS_N + item % ITEMS_N];
                UNROLL for (int m = 0; m < PART_M; ++m)
                    UNROLL for (int n = 0; n < PART_N / 4; ++n)
                        sums[m][n] += a[m] * b[n];
            }
        }

        buffer ^= 1;
        UNROLL for (int i = 0; i < LEFT_LOADS; ++i) {
            const int row = (item + i * GROUP_SIZE) / LEFT_ACROSS;
            float values[4];
            SPREAD(values, next_left[i]);
            if (TILE_M * LEFT_ACROSS % GROUP_SIZE == 0 || row < TILE_M)
                UNROLL for (int j = 0; j < 4; ++j)
                    ((local float*)left_tile[buffer][left_k + j])[row] = values[j];
        }
        UNROLL for (int i = 0; i < RIGHT_LOADS; ++i) {
            const int down = right_k + i * RIGHT_DOWN;
            if (TILE_K % RIGHT_DOWN != 0 && down >= TILE_K)
                continue;
            if (RIGHT_MODE == RIGHT_QUADS)
                right_tile[buffer][down][item % RIGHT_ACROSS] = next_right[i];
            else
                ((local float*)right_tile[buffer][down])[item % RIGHT_ACROSS] = next_right[i].x;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const struct Epilogue e = EPILOGUE;
    UNROLL for (int n = 0; n < PART_N / 4; ++n) {
        const struct Quad quad = locate_quad(&p, &e, &tile, 4 * (n * ITEMS_N + item % ITEMS_N), out_at);
        // The blocks take turns in the first four rows of sums, which keeps this loop rolled and the program small.
        NO_UNROLL for (int block = 0; block < PART_M / 4; ++block) {
            const int row = tile.first_row + 4 * (block * ITEMS_M + item / ITEMS_N);
            if (partial) {
                UNROLL for (int m = 0; m < 4; ++m)
                    store_partial(&p, &tile, partial, row + m, quad.column, sums[m][n]);
            } else {
                float4 addends[4];
                int4 own_terms[4];
                UNROLL for (int m = 0; m < 4; ++m) {
                    addends[m] = load_addends(&p, &e, &quad, row + m);
                    own_terms[m] = row_terms(&p, &e, &quad, row + m);
                }
                UNROLL for (int m = 0; m < 4; ++m)
                    store_quad(&p, &e, &quad, out, row + m, sums[m][n], own_terms[m], addends[m]);
            }
            UNROLL for (int m = 4; m < PART_M; ++m)
                sums[m - 4][n] = sums[m][n];
        }
    }
}
