// Writes each value to the position that max pooling recorded for it. The output has been cleared.
// Overlapping windows can name one position twice, with values that later layers have made different.
// The last of them wins, as on the CPU, so a value yields to any later one within `reach` that has its index.
#include "storage.cl"

KERNEL unpool(IN(TYPE, in), IN(INDEX_TYPE, indices), OUT(TYPE, out), int count, struct Divisor width,
              struct Divisor height, int reach_x, int reach_y, int out_plane) {
    const int position = get_global_id(0);
    if (position >= count)
        return;
    int plane = position;
    const int x = peel(&plane, width);
    const int y = peel(&plane, height);
    const float target = LOAD(INDEX_TYPE, indices, indices_at + position);
    for (int dy = 0; dy <= min(reach_y, height.value - 1 - y); ++dy)
        for (int dx = dy == 0 ? 1 : -min(reach_x, x); dx <= min(reach_x, width.value - 1 - x); ++dx)
            if (LOAD(INDEX_TYPE, indices, indices_at + position + dy * width.value + dx) == target)
                return;
    if (within(convert_int_sat(target), out_plane))
        STORE(TYPE, out, out_at + plane * out_plane + (int)target, LOAD(TYPE, in, in_at + position));
}
