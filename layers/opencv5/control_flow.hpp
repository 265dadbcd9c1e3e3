#pragma once

#include "layers/opencv5/model.hpp"

namespace ocl4dnn {

/// The arrays that it returns are never written again.
using BodyCall = std::function<std::vector<cv::Mat>(const Body&, const std::vector<cv::Mat>& inputs)>;

/// ONNX's If, Loop or Scan.
std::vector<cv::Mat> runControlFlow(const Step& step, const std::vector<cv::Mat>& inputs, const BodyCall& call);

} // namespace ocl4dnn
