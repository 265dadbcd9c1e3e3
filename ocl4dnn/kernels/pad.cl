// Pads a tensor on any axes with a constant, by reflection or with its edge. The output is dense.
// With QUADS, the walk's innermost axis has no padding, and counts in fours.
#include "walk.cl"

#if QUADS
typedef float4 piece;
#define LOAD_PIECE(i) convert_float4(LOAD4(IN_TYPE, in, i))
#define STORE_PIECE(i, values) STORE4(OUT_TYPE, out, out_at + 4 * (i), values)
#else
typedef float piece;
#define LOAD_PIECE(i) LOAD(IN_TYPE, in, i)
#define STORE_PIECE(i, value) STORE(OUT_TYPE, out, out_at + (i), value)
#endif

struct Padding {
    int before[RANK];
    int in_size[RANK];
};

INLINE int source_coordinate(int coordinate, int size) {
#if REFLECT
    if (within(coordinate, size))
        return coordinate;
    const int period = max(2 * size - 2, 1);
    const int phase = abs(coordinate) % period;
    return phase < size ? phase : period - phase;
#else
    return clamp(coordinate, 0, size - 1);
#endif
}

KERNEL pad(IN(IN_TYPE, in), OUT(OUT_TYPE, out), struct Walk walk, struct Padding padding, float fill) {
    piece picked[4];
    UNROLL for (int lane = 0; lane < 4; ++lane) {
        int index = min(SPREAD_INDEX(lane), walk.count - 1);
        int position = in_at;
        bool inside = true;
        UNROLL for (int axis = 0; axis < RANK; ++axis) {
            const int coordinate = (axis + 1 < RANK ? peel(&index, walk.size[axis]) : index) - padding.before[axis];
            inside &= within(coordinate, padding.in_size[axis]);
            position += (CONSTANT ? coordinate : source_coordinate(coordinate, padding.in_size[axis])) *
                        walk.stride[0][axis];
        }
        picked[lane] = inside || !CONSTANT ? LOAD_PIECE(position) : (piece)(fill);
    }
    UNROLL for (int lane = 0; lane < 4; ++lane)
        if (SPREAD_INDEX(lane) < walk.count)
            STORE_PIECE(SPREAD_INDEX(lane), picked[lane]);
}
