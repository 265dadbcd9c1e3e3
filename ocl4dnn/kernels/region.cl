// Decodes Darknet's boxes: centre x, centre y, width, height, objectness, then one score per class.
// One work-item per value. With ACTIVATED the previous layer has applied the sigmoid already.
#include "functions.cl"

#define READ(i) LOAD(TYPE, in, in_at + start + (i))
#define SQUASH(x) (ACTIVATED ? (x) : op_sigmoid(x))

KERNEL region(IN(TYPE, in), IN(f32, anchors), OUT(TYPE, out), struct RegionParams p, struct Divisor box_length) {
    const int position = get_global_id(0);
    int box = position;
    const int field = peel(&box, box_length);
    if (box >= p.boxes)
        return;
    const int start = position - field;
    const int anchor = peel(&box, p.anchors);
    const int column = peel(&box, p.columns);
    const int row = peel(&box, p.rows);
    const float x = READ(field);

    float result = SQUASH(x);
    if (field < 2) {
        const float in_cell = (result - 0.5f) * p.centre_scale + 0.5f;
        result = field == 0 ? (column + in_cell) / p.columns.value : (row + in_cell) / p.rows.value;
    } else if (field < 4) {
        result = (ACTIVATED ? 4.0f * x * x : exp(x)) * anchors[anchors_at + 2 * anchor + field - 2] /
                 (field == 2 ? p.image_width : p.image_height);
    } else if (field > 4) {
        if (SOFTMAX && !ACTIVATED) {
            float inverse = 0.0f;
            for (int i = 0; i < p.classes; ++i)
                inverse += exp(READ(5 + i) - x);
            result = 1.0f / inverse;
        }
        const float objectness = SQUASH(READ(4));
        result *= objectness < p.least_objectness ? 0.0f : objectness;
        result = result > p.threshold ? result : 0.0f;
    }
    STORE(TYPE, out, out_at + position, result);
}
