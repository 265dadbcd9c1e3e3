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

/// A weighted sum along one axis. `taps` has a row of floats for each output position: pairs of an input position and
/// its weight. A row that starts with a negative position gives `outside`.
void planResample(Plan& plan, const Tensor& in, int axis, const cv::Mat& taps, float outside, const Tensor& out);

/// The inverse of planGather(), into an output that is already filled. `combine` is a function of functions.cl for
/// what is there and the update, or empty. An index out of range changes nothing.
void planScatter(Plan& plan, const Tensor& updates, int axis, const Tensor& indices, const std::string& combine,
                 const Tensor& out);

} // namespace ocl4dnn
