// Maximum, average or sum over a 1-D to 3-D window. Small windows are compiled in, so their loads overlap.
// A work-item computes a strip of STRIP rows, and pools each row of the input once for all of them.
// Int8 values are exact in floats; for float tensors the zero points are 0 and the multiplier is 1.
#include "functions.cl"
#include "window.cl"

#ifdef SIZE_X
#define SIZE_Z 1
#define WINDOW_LOOP UNROLL
#define DILATION(axis) 1
#else
#define SIZE_Z w.size[0]
#define SIZE_Y w.size[1]
#define SIZE_X w.size[2]
#define WINDOW_LOOP
#define DILATION(axis) w.dilation[axis]
#endif

#define NOTHING (MAXIMUM ? -INFINITY : 0.0f)

// An index is that of the maximum in its plane, or -1, and is only kept with INDICES.
// Value and index are no struct, because Mesa's compiler mixes up its fields.
INLINE void absorb(float* result, int* index, float next, int next_index) {
    const bool wins = next > *result | next != next | (INDICES && *index < 0);
    *result = !MAXIMUM ? *result + next : wins ? next : *result;
    *index = wins ? next_index : *index;
}

// How many positions of the window along one axis count.
INLINE int covered(const struct WindowParams* w, const struct PoolParams* p, int axis, int first, int dilation) {
    const bool padded = !MAXIMUM && p->counts_padding;
    const int end = w->in_size[axis] + (padded ? p->pad_end[axis] : 0);
    const int before = padded ? 0 : (max(-first, 0) + dilation - 1) / dilation;
    return min(w->size[axis], (end - first + dilation - 1) / dilation) - before;
}

KERNEL pool(IN(IN_TYPE, in), OUT(OUT_TYPE, out), OUT(INDEX_TYPE, indices), struct WindowParams w, struct PoolParams p) {
    if ((int)get_global_id(0) >= p.count)
        return;
    const struct Place place = locate_place(&w, get_global_id(0), w.out_size[2], p.strips);
    const int y = place.y * STRIP;
    const int front = FLAT ? 0 : place.z * w.stride[0] - w.pad[0];
    const int top = y * w.stride[1] - w.pad[1];
    const int left = place.x * w.stride[2] - w.pad[2];
    const int in_start = in_at + place.image * w.in_image_stride + place.channel * w.in_channel_stride + left * COLUMN_STRIDE(w);
    const int zero = QUANTIZED ? p.in_zero_point : 0;

    float pooled[STRIP];
    int best[STRIP];
    UNROLL for (int i = 0; i < STRIP; ++i) {
        pooled[i] = NOTHING;
        best[i] = -1;
    }
    WINDOW_LOOP for (int kz = 0; kz < SIZE_Z; ++kz) {
        WINDOW_LOOP for (int row = 0; row < (STRIP - 1) * STRIDE_Y + SIZE_Y; ++row) {
            const int iz = front + kz * DILATION(0);
            const int iy = top + row * DILATION(1);
            const bool has_row = (FLAT || within(iz, w.in_size[0])) & within(iy, w.in_size[1]);
            const int first = (iz * w.in_size[1] + iy) * w.in_size[2] + left;
            global const STORED(IN_TYPE)* line = in + (in_start + iz * w.in_stride[0] + iy * w.in_stride[1]);
            float across = NOTHING;
            int best_across = -1;
            WINDOW_LOOP for (int column = 0; column < SIZE_X; ++column) {
                const int kx = column * DILATION(2);
                const bool inside = has_row & within(left + kx, w.in_size[2]);
                // LLVM 19 crashes on a conditional int8 load unless the other choice is an integer too.
                const float value = inside ? LOAD(IN_TYPE, line, kx * COLUMN_STRIDE(w)) : zero;
                const float tap = !MAXIMUM ? value - zero : inside ? value : NOTHING;
                absorb(&across, &best_across, tap, inside ? first + kx : -1);
            }
            UNROLL for (int i = 0; i < STRIP; ++i)
                if (within(row - i * STRIDE_Y, SIZE_Y))
                    absorb(pooled + i, best + i, across, best_across);
        }
    }

    const int depth = FLAT ? 1 : covered(&w, &p, 0, front, DILATION(0));
    const int width = covered(&w, &p, 2, left, DILATION(2));
    UNROLL for (int i = 0; i < STRIP; ++i) {
        const int height = covered(&w, &p, 1, top + i * w.stride[1], DILATION(1));
        float result = pooled[i];
        if (MAXIMUM) {
            result = min(min(depth, width), height) > 0 ? result : p.out_zero_point;
        } else {
            result *= AVERAGE ? p.multiplier / (depth * height * width) : p.multiplier;
            if (QUANTIZED)
                result = op_to_int8(rint(result) + p.out_zero_point);
        }
        if (y + i < w.out_size[1].value) {
            // The indices lie as the output does.
            const int at = offset_of(&w.out, spot_of(&w, place, y + i, place.x));
            STORE(OUT_TYPE, out, out_at + at, result);
            if (INDICES)
                STORE(INDEX_TYPE, indices, indices_at + at, best[i]);
        }
    }
}
