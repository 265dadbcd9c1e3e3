// Operators that interpolate at positions which are an input. All tensors are dense.
#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// ONNX's GridSample, with one to three spatial axes.
struct GridSample {
    /// Each value is the number of taps along an axis.
    enum class Mode { Nearest = 1, Linear = 2, Cubic = 4 };
    /// The PADDING values of kernels/grid_sample.cl.
    enum class Padding { Zeros, Border, Reflection };
    Mode mode = Mode::Linear;
    Padding padding = Padding::Zeros;
    bool alignsCorners = false;
};

void planGridSample(Plan& plan, GridSample how, const Tensor& in, const Tensor& grid, const Tensor& out);

/// ONNX's RoiAlign. A box of an image that does not exist gives NaN.
struct RoiAlign {
    Tensor in;
    Tensor boxes;
    Tensor images;
    Tensor out;
    bool findsMaximum = false;
    bool shiftsByHalfAPixel = true;
    int samples = 0;
    float scale = 1;
};

void planRoiAlign(Plan& plan, const RoiAlign& problem);

} // namespace ocl4dnn
