// Local response normalisation over a box of channels, rows and columns.
#include "storage.cl"

KERNEL lrn(IN(TYPE, in), OUT(TYPE, out), struct LrnParams p) {
    const int position = get_global_id(0);
    if (position >= p.count)
        return;
    int index = position;
    int low[3], high[3];
    UNROLL for (int axis = 2; axis >= 0; --axis) {
        const int coordinate = peel(&index, p.size[axis]);
        low[axis] = -min(p.radius[axis], coordinate);
        high[axis] = min(p.radius[axis], p.size[axis].value - 1 - coordinate);
    }
    float squares = 0.0f;
    for (int y = low[1]; y <= high[1]; ++y) {
        for (int x = low[2]; x <= high[2]; ++x) {
            for (int c = low[0]; c <= high[0]; ++c) {
                const float value = LOAD(TYPE, in, in_at + position + (c * p.size[1].value + y) * p.size[2].value + x);
                squares += value * value;
            }
        }
    }
    STORE(TYPE, out, out_at + position, LOAD(TYPE, in, in_at + position) * pow(p.bias + p.alpha * squares, -p.beta));
}
