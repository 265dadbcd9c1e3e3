// Adds the parts of a split sum, always in the same order, and applies the epilogue.
#include "product.cl"

KERNEL product_finish(IN(f32, partial), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS, struct ProductParams p,
                      struct Divisor quads_per_row, struct Divisor rows, int count) {
    int index = get_global_id(0);
    if (index >= count)
        return;
    const struct Epilogue e = EPILOGUE;
    struct Tile tile;
    tile.first_column = 4 * peel(&index, quads_per_row);
    const int row = peel(&index, rows);
    locate_batch(&p, index, &tile);
    const struct Quad quad = locate_quad(&p, &e, &tile, 0, out_at);
    const int4 own_terms = row_terms(&p, &e, &quad, row);
    const float4 addends = load_addends(&p, &e, &quad, row);

    float4 sums = 0.0f;
    _Pragma("unroll 4") for (int split = 0; split < p.splits.value; ++split)
        sums += LOAD4(f32, partial, partial_index(&p, index * p.splits.value + split, row, quad.column));
    store_quad(&p, &e, &quad, out, row, sums, own_terms, addends);
}
