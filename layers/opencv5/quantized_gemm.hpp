#pragma once

#include "layers/opencv5/model.hpp"

namespace ocl4dnn {

/// The importer spells QGemm as two DequantizeLinear and a Gemm, for a pass to fuse again. Unfused, the bias is still
/// in int32 steps, and the weights' scales lie along the first axis even where those are not transposed.
void mendQuantizedGemms(Body& body, const std::map<int, cv::Mat>& constants);

} // namespace ocl4dnn
