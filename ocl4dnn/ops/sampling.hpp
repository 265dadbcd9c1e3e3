// Operators that pick each output from computed input positions. Fixed views need only planAssign().
#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// out[i] = data[i with its `axis` coordinate replaced by indices[i]]. The other axes of `data`, and `indices`,
/// are broadcast to the output, so this covers both Gather and GatherElements.
void planGather(Plan& plan, const Tensor& data, int axis, const Tensor& indices, const Tensor& out);

enum class PadMode { Constant, Reflect, Edge };

/// `before` is the leading padding of each axis.
void planPad(Plan& plan, const Tensor& source, const Shape& before, PadMode mode, float fill, const Tensor& target);

struct ResizeMode {
    bool linear = false;
    bool alignCorners = false;
    bool halfPixelCentres = false;
};

/// Resizes [image][channel][height][width], with the coordinates that OpenCV's Resize layer uses.
void planResize(Plan& plan, const Tensor& in, ResizeMode mode, const Tensor& out);

} // namespace ocl4dnn
