#pragma once

#include <string>

namespace ocl4dnn {

/// Logs one line if no net can run on an OpenCL target. Creates no OpenCL context.
/// Empty if there is a device.
std::string whyOpenCLIsMissing();
void warnOnceIfOpenCLIsMissing();

} // namespace ocl4dnn
