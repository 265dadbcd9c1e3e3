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

/// Where in the input an output position lies, along axis 2 or 3. It is clamped to the edges, and rounded down unless
/// the resizing is linear.
using ResizeSource = std::function<double(int axis, int position)>;

/// Resizes [image][channel][height][width].
void planResize(Plan& plan, const Tensor& in, bool linear, const ResizeSource& source, const Tensor& out);

} // namespace ocl4dnn
