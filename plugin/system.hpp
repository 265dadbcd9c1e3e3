#pragma once

namespace ocl4dnn {

/// Logs one line if no net can run on an OpenCL target. Creates no OpenCL context.
void warnOnceIfOpenCLIsMissing();

} // namespace ocl4dnn
