#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// Runs the calling thread's OpenCL work on a queue that times its kernels, for the object's lifetime.
class ProfilingScope {
public:
    ProfilingScope();
    ProfilingScope(const ProfilingScope&) = delete;
    ProfilingScope& operator=(const ProfilingScope&) = delete;
    ~ProfilingScope();

    /// On the calling thread.
    static bool isActive();

private:
    cv::ocl::OpenCLExecutionContext previous_;
};

/// Device nanoseconds of a finished launch that ran under a ProfilingScope.
struct Interval {
    uint64_t start;
    uint64_t end;
};
Interval intervalOf(const Event& event);

} // namespace ocl4dnn
