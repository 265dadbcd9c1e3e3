#include "plugin/cli/commands.hpp"
#include "plugin/cli/summary.hpp"

#include <CL/cl.h>
#include <ocl4dnn/plugin.hpp>

#include <iostream>

namespace {

bool hasDevice(cl_device_type type) {
    cl_uint count = 0;
    clGetPlatformIDs(0, nullptr, &count);
    std::vector<cl_platform_id> platforms(count);
    clGetPlatformIDs(count, platforms.data(), nullptr);
    return std::any_of(platforms.begin(), platforms.end(), [&](cl_platform_id platform) {
        return clGetDeviceIDs(platform, type, 0, nullptr, &count) == CL_SUCCESS && count > 0;
    });
}

/// Left alone, OpenCV takes only a GPU, and keeps its FP16 target only on Intel's.
void allowAnyDevice() {
    if (!hasDevice(CL_DEVICE_TYPE_GPU) && hasDevice(CL_DEVICE_TYPE_CPU))
        setenv("OPENCV_OPENCL_DEVICE", ":CPU:", 0);
    setenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1", 0);
}

int reportFailure(const std::string& message) {
    std::cerr << "ocl4dnn: " << ocl4dnn::cli::inOneLine(message) << '\n';
    return 1;
}

} // namespace

int main(int argc, char** argv) try {
    const ocl4dnn::cli::Arguments arguments = ocl4dnn::cli::parseArguments(argc, argv);
    if (arguments.command == "info") {
        std::cout << ocl4dnn::describeSystem();
    } else {
        allowAnyDevice();
        ocl4dnn::registerLayers();
        (arguments.command == "run" ? ocl4dnn::cli::runModel : ocl4dnn::cli::tuneModel)(arguments);
    }
    return std::cout.flush() ? 0 : reportFailure("cannot write to the standard output");
} catch (const cv::Exception& error) {
    return reportFailure(error.err);
} catch (const std::exception& error) {
    return reportFailure(error.what());
}
