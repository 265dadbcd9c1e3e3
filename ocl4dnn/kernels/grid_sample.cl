// Interpolates an image at the positions of a grid, with TAPS taps along each of AXES axes. Axes count from the
// innermost, as the grid's coordinates do. A work-item computes one pixel in CHANNELS channels.
#include "storage.cl"

#define ZEROS 0
#define BORDER 1
#define REFLECTION 2

// Mirrors at both bounds, as often as it takes.
INLINE float reflect(float x, float low, float high) {
    const float span = high - low;
    const float phase = span > 0.0f ? fmod(fabs(x - low), 2.0f * span) : 0.0f;
    return low + (phase > span ? 2.0f * span - phase : phase);
}

INLINE float brought_inside(float x, int size, float margin) {
    return clamp(PADDING == REFLECTION ? reflect(x, -margin, size - 1 + margin) : x, 0.0f, size - 1.0f);
}

INLINE float tap_weight(float distance) {
    const float a = -0.75f;
    if (TAPS < 4)
        return TAPS == 1 ? 1.0f : 1.0f - distance;
    return distance <= 1.0f ? ((a + 2.0f) * distance - (a + 3.0f)) * distance * distance + 1.0f
                            : ((a * distance - 5.0f * a) * distance + 8.0f * a) * distance - 4.0f * a;
}

KERNEL grid_sample(IN(IN_TYPE, in), IN(GRID_TYPE, grid), OUT(OUT_TYPE, out), struct GridSampleParams p) {
    int image = get_global_id(0);
    if (image >= p.count)
        return;
    const int pixel = peel(&image, p.pixels);
    const int first_channel = peel(&image, p.channel_groups) * CHANNELS;
    const int channels = min(p.channels - first_channel, CHANNELS);
    const float margin = p.aligns_corners ? 0.0f : 0.5f;

    // A tap in the zero padding has a negative offset.
    int offsets[AXES][TAPS];
    float weights[AXES][TAPS];
    int plane = 1;
    UNROLL for (int axis = 0; axis < AXES; ++axis) {
        const int size = p.in_size[axis];
        const float given = LOAD(GRID_TYPE, grid, grid_at + (image * p.pixels.value + pixel) * AXES + axis);
        float x = p.aligns_corners ? (given + 1.0f) / 2.0f * (size - 1) : ((given + 1.0f) * size - 1.0f) / 2.0f;
        x = TAPS == 1 ? rint(x) : x;
        const float first = floor(x) - (TAPS == 4 ? 1 : 0);
        UNROLL for (int tap = 0; tap < TAPS; ++tap) {
            const float at = PADDING == ZEROS ? first + tap : brought_inside(first + tap, size, margin);
            offsets[axis][tap] = at >= 0.0f && at < size ? (int)at * plane : -1;
            weights[axis][tap] = tap_weight(fabs(x - (first + tap)));
        }
        plane *= size;
    }

    in += in_at + (image * p.channels + first_channel) * plane;
    float sums[CHANNELS] = {0.0f};
    UNROLL for (int corner = 0; corner < TAPS * (AXES > 1 ? TAPS : 1) * (AXES > 2 ? TAPS : 1); ++corner) {
        int offset = 0;
        float weight = 1.0f;
        bool inside = true;
        UNROLL for (int axis = 0, rest = corner; axis < AXES; ++axis, rest /= TAPS) {
            inside &= offsets[axis][rest % TAPS] >= 0;
            offset += offsets[axis][rest % TAPS];
            weight *= weights[axis][rest % TAPS];
        }
        UNROLL for (int i = 0; i < CHANNELS; ++i)
            if (inside && i < channels)
                sums[i] += weight * LOAD(IN_TYPE, in, i * plane + offset);
    }
    UNROLL for (int i = 0; i < CHANNELS; ++i)
        if (i < channels)
            STORE(OUT_TYPE, out, out_at + (image * p.channels + first_channel + i) * p.pixels.value + pixel, sums[i]);
}
