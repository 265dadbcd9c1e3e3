// The second half of a transposed convolution. `patches` holds a value for each channel, tap and input pixel, and
// each output adds the taps that land on it. The window's input strides are those of the patches, with the tap first.
#include "epilogue.cl"
#include "window.cl"

#define DILATION(axis) (DILATED ? w.dilation[axis] : 1)

KERNEL overlap_add(IN(f32, patches), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS, struct WindowParams w, int count) {
    if ((int)get_global_id(0) >= count)
        return;
    const struct Place place = locate_place(&w, get_global_id(0), w.out_size[2], w.out_size[1]);
    const int x = place.x;
    const int y = place.y;
    const int start = patches_at + place.image * w.in_image_stride + place.channel * w.in_channel_stride;

    float sum = 0.0f;
    for (int iy = min((y + w.pad[1]) / w.stride[1], w.in_size[1] - 1); iy >= 0; --iy) {
        const int ky = (y + w.pad[1] - iy * w.stride[1]) / DILATION(1);
        if (ky >= w.size[1])
            break;
        for (int ix = min((x + w.pad[2]) / w.stride[2], w.in_size[2] - 1); ix >= 0; --ix) {
            const int kx = (x + w.pad[2] - ix * w.stride[2]) / DILATION(2);
            if (kx >= w.size[2])
                break;
            if (iy * w.stride[1] + ky * DILATION(1) == y + w.pad[1] && ix * w.stride[2] + kx * DILATION(2) == x + w.pad[2])
                sum += patches[start + (ky * w.size[2] + kx) * w.in_stride[0] + iy * w.in_stride[1] + ix * w.in_stride[2]];
        }
    }
    const struct Epilogue e = THE_EPILOGUE;
    const struct Spot spot = spot_of(&w, place, y, x);
    STORE(OUT_TYPE, out, out_at + offset_of(&w.out, spot), finish_at(&e, sum, channel_terms(&e, place.channel), spot));
}
