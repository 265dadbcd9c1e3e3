#include "ocl4dnn/runtime/device.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <CL/cl_ext.h>

#include <algorithm>

namespace ocl4dnn {
namespace {

std::string vendorOf(const cv::ocl::Device& device) {
    if (device.type() == cv::ocl::Device::TYPE_CPU)
        return "cpu";
    if (device.isNVidia())
        return "nvidia";
    if (device.isAMD())
        return "amd";
    if (device.isIntel())
        return "intel";
    if (device.vendorName() == "ARM")
        return "arm";
    return device.vendorName() == "QUALCOMM" ? "qualcomm" : "other";
}

int queryNumber(const cv::ocl::Device& device, cl_device_info what) {
    cl_uint value = 0;
    checkOpenCL(clGetDeviceInfo(static_cast<cl_device_id>(device.ptr()), what, sizeof value, &value, nullptr),
                "clGetDeviceInfo");
    return static_cast<int>(value);
}

} // namespace

Device Device::describe(const cv::ocl::Device& device) {
    Device facts;
    facts.name = device.name();
    facts.driver = device.driverVersion();
    facts.vendor = vendorOf(device);
    facts.computeUnits = std::max(1, device.maxComputeUnits());
    while (static_cast<size_t>(facts.groupSize) > device.maxWorkGroupSize())
        facts.groupSize /= 2;
    facts.localBytes = device.localMemSize();
    facts.maxAllocation = device.maxMemAllocSize();
    facts.exactDivision = (device.singleFPConfig() & cv::ocl::Device::FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    facts.khrDot = device.isExtensionSupported("cl_khr_integer_dot_product");
    // Only NVIDIA's own driver accepts inline PTX, and only it lists both of these.
    if (device.isExtensionSupported("cl_nv_device_attribute_query") &&
        device.isExtensionSupported("cl_nv_compiler_options")) {
        const int capability = 10 * queryNumber(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                               queryNumber(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
        facts.architecture = "sm_" + std::to_string(capability);
        facts.dp4a = capability >= 61;
        facts.mma = capability >= 80;
        facts.wgmma = capability == 90;
        facts.fastTf32 = capability == 80 || capability == 90 || capability == 100;
        // The driver reports 48 KiB and accepts more. Larger tiles are used only where they have been run.
        if (capability == 90)
            facts.localBytes = std::max<size_t>(facts.localBytes, size_t{200} << 10);
    }
    return facts;
}

Device Device::current() {
    return describe(cv::ocl::Device::getDefault());
}

} // namespace ocl4dnn
