// Nearest or bilinear resizing. The host works out every mode's coordinates into a table with a row for each
// output row, then one for each output column: the two source indices, the second one's weight, and padding.
// A work-item reuses its entries for PLANES planes.
#include "storage.cl"

KERNEL resize(IN(TYPE, in), IN(i32, table), OUT(TYPE, out), struct ResizeParams p) {
    int index = get_global_id(0);
    if (index >= p.count)
        return;
    const int x = peel(&index, p.out_width);
    const int y = peel(&index, p.out_height);
    const int4 row = LOAD4(i32, table, table_at + 4 * y);
    const int4 column = LOAD4(i32, table, table_at + 4 * (p.out_height.value + x));

    float result[PLANES];
    UNROLL for (int i = 0; i < PLANES; ++i) {
        const int plane = in_at + min(index * PLANES + i, p.planes - 1) * p.in_plane;
        const int top = plane + row.x * p.in_width;
        result[i] = LOAD(TYPE, in, top + column.x);
#if LINEAR
        const int bottom = plane + row.y * p.in_width;
        const float right = as_float(column.z);
        const float down = as_float(row.z);
        const float upper = result[i] * (1.0f - right) + LOAD(TYPE, in, top + column.y) * right;
        const float lower = LOAD(TYPE, in, bottom + column.x) * (1.0f - right) + LOAD(TYPE, in, bottom + column.y) * right;
        result[i] = upper * (1.0f - down) + lower * down;
        if (ROUNDS)
            result[i] = rint(result[i]);
#endif
    }
    UNROLL for (int i = 0; i < PLANES; ++i) {
        const int plane = index * PLANES + i;
        if (plane < p.planes)
            STORE(TYPE, out, out_at + (plane * p.out_height.value + y) * p.out_width.value + x, result[i]);
    }
}
