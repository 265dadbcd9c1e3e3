// Convolution in which every output channel reads one input channel.
// With a fixed window (SIZE_X, SIZE_Y and STRIDE_Y), a work-item computes STRIP rows of COLUMNS outputs and loads
// each input once, or with ALIGNED the same for a quad of channels. Otherwise it computes one output of any 1-D to 3-D window.
#include "epilogue.cl"
#include "window.cl"

// Four columns need planes with aligned rows, and STRIDE_X and PAD_X say where the quads lie.
#if COLUMNS == 1
#define STRIDE_X 0
#define PAD_X 0
#endif
#define SPAN ((COLUMNS - 1) * STRIDE_X + SIZE_X)

#if ALIGNED
#define CHANNELS 4
typedef sum4_t lanes_t;
#define LOAD_LANES(type, p, i) to_sum4(LOAD4(type, p, i))
#else
#define CHANNELS 1
typedef sum_t lanes_t;
#define LOAD_LANES LOAD
#endif

#ifdef SIZE_X
INLINE void load_row(lanes_t values[], global const STORED(IN_TYPE) * line, int stride, bool has_row, int left,
                     int width, sum_t fill) {
    UNROLL for (int i = 0; i < SPAN; ++i)
        if (!within(i - PAD_X, 4 * STRIDE_X))
            values[i] = has_row & within(left + i, width) ? LOAD_LANES(IN_TYPE, line, i * stride) : (lanes_t)(fill);
#if COLUMNS == 4
    UNROLL for (int i = PAD_X; i < PAD_X + 4 * STRIDE_X; i += 4) {
        const sum4_t quad = has_row & (left + i < width) ? to_sum4(LOAD4(IN_TYPE, line, i)) : (sum4_t)(fill);
        SPREAD(values + i, quad);
    }
#endif
}
#endif

KERNEL depthwise(IN(IN_TYPE, in), IN(WEIGHT_TYPE, weights), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS,
                 struct WindowParams w, struct DepthwiseParams p) {
    if ((int)get_global_id(0) >= p.count)
        return;
    const struct Place place = locate_place(&w, get_global_id(0) * CHANNELS, p.across, p.strips);
    const int x = place.x * COLUMNS;
    const int y = place.y * STRIP;
    in += in_at + place.image * w.in_image_stride + quotient(place.channel, p.channel_multiplier) * w.in_channel_stride;
    weights += weights_at + place.channel * p.weight_channel_stride;
    const int left = x * w.stride[2] - w.pad[2];
    const int top = y * w.stride[1] - w.pad[1];
    const struct Epilogue e = THE_EPILOGUE;
    int4 own_terms[CHANNELS];
    UNROLL for (int i = 0; i < CHANNELS; ++i)
        own_terms[i] = channel_terms(&e, place.channel + i);

    lanes_t sums[STRIP][COLUMNS];
    UNROLL for (int i = 0; i < STRIP * COLUMNS; ++i)
        sums[i / COLUMNS][i % COLUMNS] = 0;
#ifdef SIZE_X
    lanes_t weight[SIZE_Y * SIZE_X];
    UNROLL for (int i = 0; i < SIZE_Y * SIZE_X; ++i)
        weight[i] = LOAD_LANES(WEIGHT_TYPE, weights, PLANES ? i : i * p.weight_tap_stride);
    UNROLL for (int row = 0; row < (STRIP - 1) * STRIDE_Y + SIZE_Y; ++row) {
        lanes_t values[PAD_X + 4 * STRIDE_X + SIZE_X];
        load_row(values, in + ((top + row) * w.in_stride[1] + left * COLUMN_STRIDE(w)), COLUMN_STRIDE(w),
                 within(top + row, w.in_size[1]), left, w.in_size[2], INT8_SUMS ? p.fill : 0);
        UNROLL for (int i = 0; i < STRIP; ++i)
            if (within(row - i * STRIDE_Y, SIZE_Y))
                UNROLL for (int j = 0; j < COLUMNS; ++j)
                    UNROLL for (int kx = 0; kx < SIZE_X; ++kx)
                        sums[i][j] += values[j * STRIDE_X + kx] * weight[(row - i * STRIDE_Y) * SIZE_X + kx];
    }
#else
    int tap = 0;
    for (int kz = 0; kz < w.size[0]; ++kz) {
        for (int ky = 0; ky < w.size[1]; ++ky) {
            const int iz = place.z * w.stride[0] - w.pad[0] + kz * w.dilation[0];
            const int iy = top + ky * w.dilation[1];
            for (int kx = 0; kx < w.size[2]; ++kx, tap += p.weight_tap_stride) {
                const int ix = left + kx * w.dilation[2];
                const bool inside = within(iz, w.in_size[0]) & within(iy, w.in_size[1]) & within(ix, w.in_size[2]);
                const sum_t value =
                    inside ? LOAD(IN_TYPE, in, iz * w.in_stride[0] + iy * w.in_stride[1] + ix * w.in_stride[2]) : p.fill;
                sums[0][0] += value * LOAD(WEIGHT_TYPE, weights, tap);
            }
        }
    }
#endif

    UNROLL for (int i = 0; i < STRIP; ++i) {
        if (y + i >= w.out_size[1].value)
            break;
        const struct Spot spot = spot_of(&w, place, y + i, x);
        const int at = out_at + offset_of(&w.out, spot);
        float results[COLUMNS * CHANNELS];
#if ALIGNED
        float operands[OPERANDS][4];
        sum_t sum[4];
        load_operand_quads(&e, spot, 4, operands);
        SPREAD(sum, sums[i][0]);
        UNROLL for (int lane = 0; lane < 4; ++lane)
            results[lane] = finish(&e, sum[lane], own_terms[lane], operands, lane);
#else
        UNROLL for (int j = 0; j < COLUMNS; ++j)
            results[j] = finish_at(&e, sums[i][j], own_terms[0], spot_of(&w, place, y + i, x + j));
#endif
#if COLUMNS * CHANNELS == 4
        STORE4(OUT_TYPE, out, at, QUAD_OF(float4, results));
#else
        STORE(OUT_TYPE, out, at, results[0]);
#endif
    }
}
