// [image][channel][height][width] to [36][channel][tile]. Tiles past the last image are zero.
#include "winograd.cl"

KERNEL winograd_input(IN(f32, in), OUT(f32, transformed), struct WindowParams w, struct WinogradParams p) {
    const int index = get_global_id(0);
    const int count = p.inputs * p.tiles.value;
    if (index >= count)
        return;
    int channel = index;
    int image = peel(&channel, p.tiles);
    const int left = 4 * peel(&image, p.tiles_across) - w.pad[2];
    const int top = 4 * peel(&image, p.tiles_down) - w.pad[1];
    const int start = in_at + ((image * p.inputs + channel) * w.in_size[1] + top) * w.in_size[2] + left;

    float tile[36];
    UNROLL for (int y = 0; y < 6; ++y) {
        const bool row_inside = (image < p.images) & within(top + y, w.in_size[1]);
        UNROLL for (int x = 0; x < 6; ++x)
            tile[6 * y + x] = row_inside & within(left + x, w.in_size[2]) ? in[start + y * w.in_size[2] + x] : 0.0f;
    }
    TRANSFORM_TILE(transform_input, tile, 6, 6)
    UNROLL for (int i = 0; i < 36; ++i)
        transformed[i * count + index] = tile[i];
}
