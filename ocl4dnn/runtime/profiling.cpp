#include "ocl4dnn/runtime/profiling.hpp"

#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

thread_local int profilingScopes = 0;

} // namespace

ProfilingScope::ProfilingScope() : previous_(cv::ocl::OpenCLExecutionContext::getCurrent()) {
    cv::ocl::finish();
    previous_.cloneWithNewQueue(previous_.getQueue().getProfilingQueue()).bind();
    ++profilingScopes;
}

bool ProfilingScope::isActive() {
    return profilingScopes > 0;
}

ProfilingScope::~ProfilingScope() {
    --profilingScopes;
    clFinish(currentQueue());
    previous_.bind();
}

Interval intervalOf(const Event& event) {
    const auto read = [&](cl_profiling_info what) {
        cl_ulong time = 0;
        checkOpenCL(clGetEventProfilingInfo(event.get(), what, sizeof time, &time, nullptr), "clGetEventProfilingInfo");
        return time;
    };
    return {read(CL_PROFILING_COMMAND_START), read(CL_PROFILING_COMMAND_END)};
}

} // namespace ocl4dnn
