// Nearest or bilinear resizing. The host works out every mode's coordinates into a table of quads:
//   for each output row, then for each column: the two source indices, the second one's weight, and padding
//   for each band of output rows with the same source rows: those two, the band's first row, and its end
// A work-item computes one column of a band in PLANES planes.
#include "storage.cl"

KERNEL resize(IN(TYPE, in), IN(i32, table), OUT(TYPE, out), struct ResizeParams p) {
    int index = get_global_id(0);
    if (index >= p.count)
        return;
    const int x = peel(&index, p.out_width);
    const int4 column = LOAD4(i32, table, table_at + 4 * (p.out_height + x));
    const int4 band = LOAD4(i32, table, table_at + 4 * (p.out_height + p.out_width.value + peel(&index, p.bands)));
    const int first_plane = index * PLANES;
    const int planes = p.planes - first_plane;
    global const STORED(TYPE)* top = in + (in_at + first_plane * p.in_plane + band.x * p.in_width);
    global const STORED(TYPE)* bottom = in + (in_at + first_plane * p.in_plane + band.y * p.in_width);

    float upper[PLANES];
    float lower[PLANES];
    UNROLL for (int i = 0; i < PLANES; ++i) {
        const int plane = min(i, planes - 1) * p.in_plane;
        upper[i] = LOAD(TYPE, top + column.x, plane);
        if (LINEAR) {
            const float right = as_float(column.z);
            upper[i] = upper[i] * (1.0f - right) + LOAD(TYPE, top + column.y, plane) * right;
            lower[i] = LOAD(TYPE, bottom + column.x, plane) * (1.0f - right) + LOAD(TYPE, bottom + column.y, plane) * right;
        }
    }
    const int out_plane = p.out_height * p.out_width.value;
    NO_UNROLL for (int y = band.z; y < band.w; ++y) {
        const float down = as_float(table[table_at + 4 * y + 2]);
        global STORED(TYPE)* first = out + (out_at + first_plane * out_plane + y * p.out_width.value + x);
        UNROLL for (int i = 0; i < PLANES; ++i) {
            const float result = LINEAR ? upper[i] * (1.0f - down) + lower[i] * down : upper[i];
            if (i < planes)
                STORE(TYPE, first, i * out_plane, LINEAR && ROUNDS ? rint(result) : result);
        }
    }
}
