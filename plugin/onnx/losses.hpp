// What OpenCV's importer drops from an ONNX file before any layer exists.
#pragma once

#include "plugin/onnx/model_file.hpp"

#include <opencv2/dnn.hpp>

namespace ocl4dnn::onnx {

struct Losses {
    /// Parameters that give it back, by the name of the layer that needs them.
    std::map<std::string, cv::dnn::Dict> recovered;
    /// Why the model cannot be right, and the cure. Empty if it can.
    std::string refusal;
};

Losses lossesOf(const Model& model);

} // namespace ocl4dnn::onnx
