// Convolution in which every output channel reads one input channel.
// Neighbouring work-items take neighbouring columns, so all accesses are coalesced at any width and alignment.
// With a fixed window (SIZE_X, SIZE_Y and STRIDE_Y), a work-item computes STRIP rows of COLUMNS outputs and loads
// each input once. Otherwise it computes one output of any 1-D to 3-D window.
#include "epilogue.cl"

// Four columns need aligned rows, and STRIDE_X and PAD_X say where the quads lie.
#if COLUMNS == 1
#define STRIDE_X 0
#define PAD_X 0
#endif
#define SPAN ((COLUMNS - 1) * STRIDE_X + SIZE_X)

#ifdef SIZE_X
INLINE void load_row(sum_t values[], global const STORED(IN_TYPE) * line, bool has_row, int left, int width, sum_t fill) {
    UNROLL for (int i = 0; i < SPAN; ++i)
        if (!within(i - PAD_X, 4 * STRIDE_X))
            values[i] = has_row & within(left + i, width) ? LOAD(IN_TYPE, line, i) : fill;
    UNROLL for (int i = PAD_X; i < PAD_X + 4 * STRIDE_X; i += 4) {
        const sum4_t quad = has_row & (left + i < width) ? to_sum4(LOAD4(IN_TYPE, line, i)) : (sum4_t)(fill);
        SPREAD(values + i, quad);
    }
}
#endif

KERNEL depthwise(IN(IN_TYPE, in), IN(WEIGHT_TYPE, weights), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS,
                 struct WindowParams w, struct PlaneParams p) {
    int index = get_global_id(0);
    if (index >= p.count)
        return;
    const int x = peel(&index, p.across) * COLUMNS;
    const int y = peel(&index, p.strips) * STRIP;
    const int z = peel(&index, w.out_size[0]);
    const int out_plane = index;
    const int channel = peel(&index, p.channels);
    const int in_start = in_at + quotient(out_plane, p.channel_multiplier) * w.in_size[0] * w.in_size[1] * w.in_size[2];
    const int left = x * w.stride[2] - w.pad[2];
    const int top = y * w.stride[1] - w.pad[1];
    const struct Epilogue e = EPILOGUE;
    const int4 own_terms = channel_terms(&e, channel);

    sum_t sums[STRIP][COLUMNS] = {{0}};
#ifdef SIZE_X
    sum_t weight[SIZE_Y * SIZE_X];
    UNROLL for (int i = 0; i < SIZE_Y * SIZE_X; ++i)
        weight[i] = LOAD(WEIGHT_TYPE, weights, weights_at + channel * SIZE_Y * SIZE_X + i);
    UNROLL for (int row = 0; row < (STRIP - 1) * STRIDE_Y + SIZE_Y; ++row) {
        sum_t values[PAD_X + 4 * STRIDE_X + SIZE_X];
        load_row(values, in + (in_start + (top + row) * w.in_size[2] + left), within(top + row, w.in_size[1]), left,
                 w.in_size[2], INT8_SUMS ? p.fill : 0);
        UNROLL for (int i = 0; i < STRIP; ++i)
            if (within(row - i * STRIDE_Y, SIZE_Y))
                UNROLL for (int j = 0; j < COLUMNS; ++j)
                    UNROLL for (int kx = 0; kx < SIZE_X; ++kx)
                        sums[i][j] += values[j * STRIDE_X + kx] * weight[(row - i * STRIDE_Y) * SIZE_X + kx];
    }
#else
    int tap = weights_at + channel * w.size[0] * w.size[1] * w.size[2];
    for (int kz = 0; kz < w.size[0]; ++kz) {
        for (int ky = 0; ky < w.size[1]; ++ky) {
            const int iz = z * w.stride[0] - w.pad[0] + kz * w.dilation[0];
            const int iy = top + ky * w.dilation[1];
            for (int kx = 0; kx < w.size[2]; ++kx, ++tap) {
                const int ix = left + kx * w.dilation[2];
                const bool inside = within(iz, w.in_size[0]) & within(iy, w.in_size[1]) & within(ix, w.in_size[2]);
                const sum_t value =
                    inside ? LOAD(IN_TYPE, in, in_start + (iz * w.in_size[1] + iy) * w.in_size[2] + ix) : p.fill;
                sums[0][0] += value * LOAD(WEIGHT_TYPE, weights, tap);
            }
        }
    }
#endif

    const int plane_size = w.out_size[0].value * w.out_size[1].value * w.out_size[2].value;
    UNROLL for (int i = 0; i < STRIP; ++i) {
        const int pixel = (z * w.out_size[1].value + y + i) * w.out_size[2].value + x;
        if (y + i >= w.out_size[1].value)
            break;
        float addends[COLUMNS] = {0};
        if (addend)
            UNROLL for (int j = 0; j < COLUMNS; ++j)
                addends[j] = addend_of(&e, index, channel, pixel + j);
        float results[COLUMNS];
        UNROLL for (int j = 0; j < COLUMNS; ++j)
            results[j] = finish(&e, sums[i][j], own_terms, addends[j]);
#if COLUMNS == 4
        emit_quad(&e, out, out_at + out_plane * plane_size + pixel, results);
#else
        emit(&e, out, out_at + out_plane * plane_size + pixel, results[0]);
#endif
    }
}
