// Nearest or bilinear resizing. The host works out every mode's coordinates into a table of quads:
//   for each output row, then for each column: the two source indices, the second one's weight, and padding
//   for each band of output rows with the same source rows: those two, the band's first row, and its end
// A work-item computes one column of a band in CHANNELS channels. With PLANES, its neighbours take the next columns,
// and otherwise the next channels.
#include "storage.cl"

KERNEL resize(IN(IN_TYPE, in), IN(i32, table), OUT(OUT_TYPE, out), struct ResizeParams p) {
    int index = get_global_id(0);
    if (index >= p.count)
        return;
    int first_channel = PLANES ? 0 : peel(&index, p.channel_groups) * CHANNELS;
    const int x = peel(&index, p.out_width);
    const int4 column = LOAD4(i32, table, table_at + 4 * (p.out_height + x));
    const int4 band = LOAD4(i32, table, table_at + 4 * (p.out_height + p.out_width.value + peel(&index, p.bands)));
    if (PLANES)
        first_channel = peel(&index, p.channel_groups) * CHANNELS;
    const int channels = p.channels - first_channel;
    in += in_at + index * p.in_stride[0] + first_channel * p.in_stride[1];
    out += out_at + index * p.out_stride[0] + first_channel * p.out_stride[1] + x * p.out_stride[3];
    global const STORED(IN_TYPE)* top = in + band.x * p.in_stride[2];
    global const STORED(IN_TYPE)* bottom = in + band.y * p.in_stride[2];
    const int2 at = column.xy * p.in_stride[3];

    float upper[CHANNELS];
    float lower[CHANNELS];
    UNROLL for (int i = 0; i < CHANNELS; ++i) {
        const int channel = min(i, channels - 1) * p.in_stride[1];
        upper[i] = LOAD(IN_TYPE, top + at.x, channel);
        if (LINEAR) {
            const float right = as_float(column.z);
            upper[i] = upper[i] * (1.0f - right) + LOAD(IN_TYPE, top + at.y, channel) * right;
            lower[i] = LOAD(IN_TYPE, bottom + at.x, channel) * (1.0f - right) + LOAD(IN_TYPE, bottom + at.y, channel) * right;
        }
    }
    NO_UNROLL for (int y = band.z; y < band.w; ++y) {
        const float down = as_float(table[table_at + 4 * y + 2]);
        UNROLL for (int i = 0; i < CHANNELS; ++i) {
            const float result = LINEAR ? upper[i] * (1.0f - down) + lower[i] * down : upper[i];
            if (i < channels)
                STORE(OUT_TYPE, out + y * p.out_stride[2], i * p.out_stride[1], LINEAR && ROUNDS ? rint(result) : result);
        }
    }
}
