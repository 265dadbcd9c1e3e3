#pragma once

#include <opencv2/dnn.hpp>

namespace ocl4dnn {

inline bool isOpenCLTarget(int target) {
    return target == cv::dnn::DNN_TARGET_OPENCL || target == cv::dnn::DNN_TARGET_OPENCL_FP16;
}

bool allDevicesAreAllowed();
/// False where a net moves from an OpenCL target to the CPU. OpenCV 4 does that before any layer sees it.
bool netsKeepOpenCL();

} // namespace ocl4dnn
