#pragma once

#include <opencv2/core/ocl.hpp>

#include <string>

namespace ocl4dnn {

/// What kernel selection knows about a device. Filled from queries alone, so nothing is built or printed.
struct Device {
    std::string name;
    std::string driver;
    /// "nvidia", "amd", "intel", "arm", "qualcomm", "cpu" or "other".
    std::string vendor;
    /// "sm_90" and the like; empty where the driver does not tell.
    std::string architecture;
    int computeUnits = 1;
    /// The largest power of two up to 256 that a work-group may have.
    int groupSize = 256;
    size_t localBytes = 0;
    size_t maxAllocation = 0;
    bool exactDivision = false;
    bool khrDot = false;
    bool dp4a = false;
    /// mma.sync, ldmatrix and cp.async, through inline PTX.
    bool mma = false;
    bool wgmma = false;
    /// TF32 at over three times the rate of FP32, so that the split product pays. GeForce chips have one rate for both.
    bool fastTf32 = false;

    static Device describe(const cv::ocl::Device& device);
    /// The device of the calling thread's OpenCL context.
    static Device current();
};

} // namespace ocl4dnn
