// The input shapes that model files declare. OpenCV drops Darknet's, and OpenCV 4.6 drops ONNX's too.
#pragma once

#include <string>
#include <vector>

namespace ocl4dnn::cli {

/// One per input, with sizes of zero where the model leaves them open.
using InputShapes = std::vector<std::vector<int>>;

InputShapes onnxInputShapes(const std::string& path);
InputShapes darknetInputShapes(const std::string& configPath);

} // namespace ocl4dnn::cli
