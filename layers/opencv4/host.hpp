// Moving blobs between the device and OpenCV's CPU code, which knows no halves.
#pragma once

#include "layers/compat.hpp"

namespace ocl4dnn {

/// Halves come back as FP32.
cv::Mat download(const cv::UMat& blob);

/// Converts to the blob's type. The blob keeps its memory unless the shape differs.
void upload(const cv::Mat& values, cv::UMat& blob);

/// Whether the values are all integers and some are larger in magnitude than `limit`.
bool holdsIntegersPast(const cv::Mat& values, double limit);

/// Runs OpenCV's layer with its CPU code, since several of its OpenCL kernels give wrong values.
/// The first run sets it up again, for FP32 blobs. The outputs only give the results their shapes and types.
std::vector<cv::Mat> forwardOnHost(cv::dnn::Layer& layer, std::vector<cv::Mat>& inputs,
                                   const std::vector<cv::UMat>& outputs, bool isFirstRun);

} // namespace ocl4dnn
