#include "layers/adapters/onnx_resizing.hpp"

namespace ocl4dnn::adapters {
namespace {

float onnxCoordinate(const std::string& mode, float position, float scale, float in, float out) {
    if (mode == "asymmetric" || scale == 1)
        return position / scale;
    if (mode == "align_corners")
        return out == 1 ? 0 : position * (in - 1) / (out - 1);
    if (mode == "tf_half_pixel_for_nn")
        return (position + 0.5F) / scale;
    if (mode == "pytorch_half_pixel" && out == 1)
        return 0;
    const float offset = mode == "half_pixel_symmetric" ? in / 2 * (1 - out / (scale * in)) : 0;
    return offset + (position + 0.5F) / scale - 0.5F;
}

} // namespace

OnnxResizing::OnnxResizing(const LayerView& layer, bool hasModes, bool picksNearest)
    : mode_(layer.word("coordinate_transformation_mode", hasModes ? "half_pixel" : "asymmetric")),
      rounding_(picksNearest ? layer.word("nearest_mode", hasModes ? "round_prefer_floor" : "") : "floor") {}

double OnnxResizing::source(int position, float scale, int in, int out) const {
    return rounded(
        onnxCoordinate(mode_, static_cast<float>(position), scale, static_cast<float>(in), static_cast<float>(out)),
        scale);
}

double OnnxResizing::rounded(float x, float scale) const {
    if (rounding_ == "floor" || (rounding_.empty() && scale >= 1))
        return x;
    return rounding_ == "round_prefer_ceil" ? x + 0.5F : std::ceil(rounding_ == "round_prefer_floor" ? x - 0.5F : x);
}

} // namespace ocl4dnn::adapters
