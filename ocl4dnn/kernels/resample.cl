// A weighted sum along one axis, for the kinds of resizing that resize.cl does not have. For each output position the
// table holds `taps` pairs of an input position and its weight. The walk covers the output, the input and the table.
#include "walk.cl"

KERNEL resample(IN(IN_TYPE, in), IN(f32, table), OUT(OUT_TYPE, out), struct Walk walk, int taps, int axis_stride,
                float outside) {
    if ((int)get_global_id(0) >= walk.count)
        return;
    int position[TENSORS];
    locate(&walk, get_global_id(0), position);
    table += table_at + position[2];
    float sum = table[0] < 0.0f ? outside : 0.0f;
    for (int tap = 0; tap < taps; ++tap)
        if (table[2 * tap + 1] != 0.0f)
            sum += table[2 * tap + 1] * LOAD(IN_TYPE, in, in_at + position[1] + (int)table[2 * tap] * axis_stride);
    STORE(OUT_TYPE, out, out_at + position[0], ROUNDS ? rint(sum) : sum);
}
