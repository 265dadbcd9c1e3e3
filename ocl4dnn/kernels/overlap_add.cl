// The second half of a transposed convolution. `patches` holds a value for each channel, tap and input pixel, and
// each output adds the taps that land on it. The window's input strides are those of one tap.
#include "epilogue.cl"
#include "window.cl"

// The last input position whose window starts at or before an output position.
INLINE int last_source(const struct WindowParams* w, int axis, int target) {
    return min((target + w->pad[axis]) / w->stride[axis], w->in_size[axis] - 1);
}

// At least the window's size if that ends before the target, and -1 if the target lies between two taps.
INLINE int tap_between(const struct WindowParams* w, int axis, int source, int target) {
    const int distance = target + w->pad[axis] - source * w->stride[axis];
    const int tap = DILATED ? distance / w->dilation[axis] : distance;
    return DILATED && tap < w->size[axis] && tap * w->dilation[axis] != distance ? -1 : tap;
}

KERNEL overlap_add(IN(f32, patches), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS, struct WindowParams w,
                   int tap_stride, int count) {
    if ((int)get_global_id(0) >= count)
        return;
    const struct Place place = locate_place(&w, get_global_id(0), w.out_size[2], w.out_size[1]);
    const int x = place.x;
    const int y = place.y;
    const int start = patches_at + place.image * w.in_image_stride + place.channel * w.in_channel_stride;

    float sum = 0.0f;
    for (int iz = FLAT ? 0 : last_source(&w, 0, place.z); iz >= 0; --iz) {
        const int kz = FLAT ? 0 : tap_between(&w, 0, iz, place.z);
        if (kz >= w.size[0])
            break;
        for (int iy = last_source(&w, 1, y); iy >= 0; --iy) {
            const int ky = tap_between(&w, 1, iy, y);
            if (ky >= w.size[1])
                break;
            for (int ix = last_source(&w, 2, x); ix >= 0; --ix) {
                const int kx = tap_between(&w, 2, ix, x);
                if (kx >= w.size[2])
                    break;
                if (!DILATED || (kz | ky | kx) >= 0)
                    sum += patches[start + ((kz * w.size[1] + ky) * w.size[2] + kx) * tap_stride + iz * w.in_stride[0] +
                                   iy * w.in_stride[1] + ix * w.in_stride[2]];
            }
        }
    }
    const struct Epilogue e = THE_EPILOGUE;
    const struct Spot spot = spot_of(&w, place, y, x);
    STORE(OUT_TYPE, out, out_at + offset_of(&w.out, spot), finish_at(&e, sum, channel_terms(&e, place.channel), spot));
}
