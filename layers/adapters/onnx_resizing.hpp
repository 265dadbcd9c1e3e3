#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

/// Where ONNX's Resize samples its input. It computes in floats, as ONNX Runtime does: a nearest pixel can differ on
/// the last bit.
class OnnxResizing {
public:
    /// Resize before opset 11 and Upsample have neither of the two modes, and other defaults.
    OnnxResizing(const LayerView& layer, bool hasModes, bool picksNearest);

    /// If it picks the nearest pixel, that is the one which the result rounds down to.
    double source(int position, float scale, int in, int out) const;
    double rounded(float x, float scale) const;

private:
    std::string mode_;
    std::string rounding_;
};

} // namespace ocl4dnn::adapters
