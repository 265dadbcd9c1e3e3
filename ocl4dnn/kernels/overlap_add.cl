// The second half of a transposed convolution. `patches` is [image][channel][tap][input pixel]; each output
// adds the taps that land on it.
#include "epilogue.cl"

KERNEL overlap_add(IN(f32, patches), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS, struct WindowParams w,
                   struct PlaneParams p) {
    const int position = get_global_id(0);
    if (position >= p.count)
        return;
    int index = position;
    const int x = peel(&index, w.out_size[2]);
    const int y = peel(&index, w.out_size[1]);
    const int in_plane = w.in_size[1] * w.in_size[2];
    const int start = patches_at + index * w.size[1] * w.size[2] * in_plane;
    const int channel = peel(&index, p.channels);

    float sum = 0.0f;
    for (int iy = min((y + w.pad[1]) / w.stride[1], w.in_size[1] - 1); iy >= 0; --iy) {
        const int ky = y + w.pad[1] - iy * w.stride[1];
        if (ky >= w.size[1])
            break;
        for (int ix = min((x + w.pad[2]) / w.stride[2], w.in_size[2] - 1); ix >= 0; --ix) {
            const int kx = x + w.pad[2] - ix * w.stride[2];
            if (kx >= w.size[2])
                break;
            sum += patches[start + (ky * w.size[2] + kx) * in_plane + iy * w.in_size[2] + ix];
        }
    }
    const struct Epilogue e = EPILOGUE;
    emit(&e, out, out_at + position,
         finish(&e, sum, channel_terms(&e, channel), addend_of(&e, index, channel, y * w.out_size[2].value + x)));
}
