// Joins up to four dense matrices side by side, or splits one into them, a quad per work-item.
#include "storage.cl"

KERNEL copy_parts(OUT(TYPE, whole), OUT(TYPE, part0), OUT(TYPE, part1), OUT(TYPE, part2), OUT(TYPE, part3),
                  struct PartsParams p) {
    int row = get_global_id(0);
    if (row >= p.count)
        return;
    const int column = 4 * peel(&row, p.quads_per_row);
    global STORED(TYPE)* part = part0 + (part0_at + row * p.end[0]);
    if (column >= p.end[0])
        part = part1 + (part1_at + row * (p.end[1] - p.end[0]) - p.end[0]);
    if (column >= p.end[1])
        part = part2 + (part2_at + row * (p.end[2] - p.end[1]) - p.end[1]);
    if (column >= p.end[2])
        part = part3 + (part3_at + row * (p.end[3] - p.end[2]) - p.end[2]);
    const int position = whole_at + row * p.row_stride + column;
    if (JOINS)
        STORE4(TYPE, whole, position, LOAD4(TYPE, part, column));
    else
        STORE4(TYPE, part, column, LOAD4(TYPE, whole, position));
}
