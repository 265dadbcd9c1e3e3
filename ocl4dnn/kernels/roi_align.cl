// Pools bilinear samples over each bin of a box. As ONNX specifies it, MAXIMUM is that of the weighted corners.
#include "storage.cl"

// Bounds the time that a box of absurd size can take.
#define MOST_SAMPLES 4096

KERNEL roi_align(IN(IN_TYPE, in), IN(BOX_TYPE, boxes), IN(INDEX_TYPE, images), OUT(OUT_TYPE, out),
                 struct RoiAlignParams p) {
    int box = get_global_id(0);
    if (box >= p.count)
        return;
    int2 bin;
    bin.x = peel(&box, p.out_width);
    bin.y = peel(&box, p.out_height);
    const int channel = peel(&box, p.channels);
    const int image = convert_int_sat(LOAD(INDEX_TYPE, images, images_at + box));
    if (!within(image, p.images)) {
        STORE(OUT_TYPE, out, out_at + get_global_id(0), NAN);
        return;
    }
    in += in_at + (image * p.channels.value + channel) * p.height * p.width;
    boxes += boxes_at + 4 * box;
    const float2 start = (float2)(LOAD(BOX_TYPE, boxes, 0), LOAD(BOX_TYPE, boxes, 1)) * p.scale - p.shift;
    const float2 end = (float2)(LOAD(BOX_TYPE, boxes, 2), LOAD(BOX_TYPE, boxes, 3)) * p.scale - p.shift;
    const float2 size = fmax(end - start, p.least_size) / (float2)(p.out_width.value, p.out_height.value);
    const int2 samples = p.samples > 0 ? (int2)p.samples : clamp(convert_int2_sat(ceil(size)), 0, MOST_SAMPLES);
    const int2 last = (int2)(p.width, p.height) - 1;

    float result = MAXIMUM && samples.x * samples.y > 0 ? -INFINITY : 0.0f;
    for (int y = 0; y < samples.y; ++y) {
        for (int x = 0; x < samples.x; ++x) {
            float2 at = start + convert_float2(bin) * size + ((float2)(x, y) + 0.5f) * size / convert_float2(samples);
            float4 corners = 0.0f;
            if (at.x >= -1.0f && at.x <= p.width && at.y >= -1.0f && at.y <= p.height) {
                at = clamp(at, (float2)0.0f, convert_float2(last));
                const int2 low = convert_int2(at);
                const int2 high = min(low + 1, last);
                const float2 far = at - convert_float2(low);
                const float2 near = 1.0f - far;
                corners = (float4)(near.y * near.x * LOAD(IN_TYPE, in, low.y * p.width + low.x),
                                   near.y * far.x * LOAD(IN_TYPE, in, low.y * p.width + high.x),
                                   far.y * near.x * LOAD(IN_TYPE, in, high.y * p.width + low.x),
                                   far.y * far.x * LOAD(IN_TYPE, in, high.y * p.width + high.x));
            }
            result = MAXIMUM ? fmax(result, fmax(fmax(corners.x, corners.y), fmax(corners.z, corners.w)))
                             : result + corners.x + corners.y + corners.z + corners.w;
        }
    }
    STORE(OUT_TYPE, out, out_at + get_global_id(0), MAXIMUM ? result : result / max(samples.x * samples.y, 1));
}
