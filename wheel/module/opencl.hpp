// Comes before every source file, and turns each OpenCL function into OpenCV's pointer to it.
#pragma once

#include <opencv2/core.hpp>

#define HAVE_OPENCL
#include <opencv2/core/opencl/runtime/opencl_core.hpp>
#undef HAVE_OPENCL
