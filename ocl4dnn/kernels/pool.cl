// Maximum, average or sum over a 1-D to 3-D window. Small windows are compiled in, so their loads overlap.
// Int8 values are exact in floats; for float tensors the zero points are 0 and the multiplier is 1.
#include "functions.cl"

#ifdef SIZE_X
#define SIZE_Z 1
#define WINDOW_LOOP UNROLL
#else
#define SIZE_Z w.size[0]
#define SIZE_Y w.size[1]
#define SIZE_X w.size[2]
#define WINDOW_LOOP
#endif

KERNEL pool(IN(TYPE, in), OUT(TYPE, out), OUT(INDEX_TYPE, indices), struct WindowParams w, struct PoolParams p) {
    const int position = get_global_id(0);
    if (position >= p.count)
        return;
    int plane = position;
    int first[3] = {0};
    int area = 1;
    UNROLL for (int axis = 2; axis >= PLANAR; --axis) {
        first[axis] = peel(&plane, w.out_size[axis]) * w.stride[axis] - w.pad[axis];
        const int end = min(first[axis] + w.size[axis], w.in_size[axis] + (p.counts_padding ? p.pad_end[axis] : 0));
        area *= end - (p.counts_padding ? first[axis] : max(first[axis], 0));
    }
    const int start = in_at + plane * w.in_size[0] * w.in_size[1] * w.in_size[2];

    float result = MAXIMUM ? p.out_zero_point : 0.0f;
    int best = -1;
    WINDOW_LOOP for (int kz = 0; kz < SIZE_Z; ++kz) {
        WINDOW_LOOP for (int ky = 0; ky < SIZE_Y; ++ky) {
            WINDOW_LOOP for (int kx = 0; kx < SIZE_X; ++kx) {
                const int z = first[0] + kz, y = first[1] + ky, x = first[2] + kx;
                const bool inside = (PLANAR || within(z, w.in_size[0])) & within(y, w.in_size[1]) & within(x, w.in_size[2]);
                const int index = (z * w.in_size[1] + y) * w.in_size[2] + x;
                const float value = inside ? LOAD(TYPE, in, start + index) : p.in_zero_point;
                if (!MAXIMUM) {
                    result += value - p.in_zero_point;
                } else if (inside & (best < 0 | value > result | value != value)) {
                    result = value;
                    best = index;
                }
            }
        }
    }
    if (!MAXIMUM) {
        result *= AVERAGE ? p.multiplier / area : p.multiplier;
        if (QUANTIZED)
            result = op_to_int8(rint(result) + p.out_zero_point);
    }
    STORE(TYPE, out, out_at + position, result);
    if (indices)
        STORE(INDEX_TYPE, indices, indices_at + position, best);
}
