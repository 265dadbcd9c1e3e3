// [36][channel][tile] to [image][channel][height][width], with the epilogue.
#include "epilogue.cl"
#include "winograd.cl"

// The transforms spread a NaN or an infinity over its whole tile, so such tiles are summed again directly.
INLINE float direct_sum(global const float* image, global const float* filter, const struct WindowParams* w, int inputs,
                        int y, int x) {
    float sum = 0.0f;
    NO_UNROLL for (int k = 0; k < 9 * inputs && !isnan(sum); ++k) {
        const int iy = y - w->pad[1] + k % 9 / 3, ix = x - w->pad[2] + k % 3;
        const bool inside = within(iy, w->in_size[1]) & within(ix, w->in_size[2]);
        sum = fma(inside ? image[(k / 9 * w->in_size[1] + iy) * w->in_size[2] + ix] : 0.0f, filter[k], sum);
    }
    return sum;
}

KERNEL winograd_output(IN(f32, sums), IN(f32, in), IN(f32, weights), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS,
                       struct WindowParams w, struct WinogradParams p) {
    const int index = get_global_id(0);
    const int count = p.outputs * p.tiles.value;
    int channel = index;
    int image = peel(&channel, p.tiles);
    const int left = 4 * peel(&image, p.tiles_across);
    const int top = 4 * peel(&image, p.tiles_down);
    if (index >= count || image >= p.images)
        return;
    float tile[36];
    UNROLL for (int i = 0; i < 36; ++i)
        tile[i] = sums[i * count + index];
    TRANSFORM_TILE(transform_output, tile, 6, 4)

    const struct Epilogue e = EPILOGUE;
    const int4 own_terms = channel_terms(&e, channel);
    const int width = w.out_size[2].value, height = w.out_size[1].value;
    const int start = out_at + (image * p.outputs + channel) * height * width;
    float total = 0.0f;
    UNROLL for (int i = 0; i < 16; ++i)
        total += tile[i / 4 * 6 + i % 4];
    if (!isfinite(total)) {
        NO_UNROLL for (int i = 0; i < 16; ++i) {
            const int y = top + i / 4, x = left + i % 4;
            if (y >= height || x >= width)
                continue;
            const float sum = direct_sum(in + (in_at + image * p.inputs * w.in_size[1] * w.in_size[2]),
                                         weights + (weights_at + channel * p.inputs * 9), &w, p.inputs, y, x);
            emit(&e, out, start + y * width + x, finish(&e, sum, own_terms, addend_of(&e, image, channel, y * width + x)));
        }
        return;
    }
    UNROLL for (int y = 0; y < 4; ++y) {
        if (top + y >= height)
            break;
        const int pixel = (top + y) * width + left;
        float row[4];
        UNROLL for (int x = 0; x < 4; ++x)
            row[x] = finish(&e, tile[6 * y + x], own_terms, left + x < width ? addend_of(&e, image, channel, pixel + x) : 0.0f);
        if (p.aligned_quads) {
            emit_quad(&e, out, start + pixel, row);
        } else {
            UNROLL for (int x = 0; x < 4; ++x)
                if (left + x < width)
                    emit(&e, out, start + pixel + x, row[x]);
        }
    }
}
