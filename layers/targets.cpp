#include "layers/targets.hpp"

#include <opencv2/core/ocl.hpp>

namespace ocl4dnn {

bool allDevicesAreAllowed() {
    const char* value = std::getenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES");
    return value != nullptr && std::string("1tT").find(*value) != std::string::npos;
}

bool netsKeepOpenCL() {
    return cv::ocl::useOpenCL() &&
           (allDevicesAreAllowed() || (cv::ocl::Device::getDefault().type() & cv::ocl::Device::TYPE_GPU) != 0);
}

} // namespace ocl4dnn
