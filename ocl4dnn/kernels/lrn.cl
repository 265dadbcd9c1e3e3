// Local response normalisation over a box of channels, rows and columns.
// A work-item takes STRIP successive channels of one pixel, which share most of their squares.
#include "storage.cl"

KERNEL lrn(IN(TYPE, in), OUT(TYPE, out), struct LrnParams p) {
    int index = get_global_id(0);
    if (index >= p.count)
        return;
    const int x = peel(&index, p.width);
    const int y = peel(&index, p.height);
    const int first = peel(&index, p.strips) * STRIP;
    const int plane = p.width.value * p.height.value;
    const int start = (index * p.channels + first) * plane + y * p.width.value + x;

    float values[STRIP + 2 * CHANNEL_RADIUS];
    float squares[STRIP + 2 * CHANNEL_RADIUS];
    UNROLL for (int i = 0; i < STRIP + 2 * CHANNEL_RADIUS; ++i) {
        const bool exists = within(first + i - CHANNEL_RADIUS, p.channels);
        const int centre = in_at + start + (i - CHANNEL_RADIUS) * plane;
        values[i] = exists ? LOAD(TYPE, in, centre) : 0.0f;
        squares[i] = 0.0f;
        for (int dy = -PIXEL_RADIUS; dy <= PIXEL_RADIUS; ++dy) {
            for (int dx = -PIXEL_RADIUS; dx <= PIXEL_RADIUS; ++dx) {
                const bool inside = exists & within(y + dy, p.height.value) & within(x + dx, p.width.value);
                const float value = dy == 0 && dx == 0 ? values[i] : inside ? LOAD(TYPE, in, centre + dy * p.width.value + dx) : 0.0f;
                squares[i] += value * value;
            }
        }
    }
    UNROLL for (int i = 0; i < STRIP; ++i) {
        float sum = 0.0f;
        UNROLL for (int j = 0; j <= 2 * CHANNEL_RADIUS; ++j)
            sum += squares[i + j];
        // A fraction of the cost of pow(), which would bound this kernel.
        const float factor = exp2(-p.beta * log2(p.bias + p.alpha * sum));
        if (first + i < p.channels)
            STORE(TYPE, out, out_at + start + i * plane, values[i + CHANNEL_RADIUS] * factor);
    }
}
