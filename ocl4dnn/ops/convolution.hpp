#pragma once

#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

/// Dense tensors with one to three spatial axes. The number of groups follows from the weights' shape.
struct Convolution {
    Tensor in;
    /// [outputs][inputs per group][window...], or [inputs][outputs per group][window...] when transposed.
    Tensor weights;
    Tensor out;
    Window window;
    /// What the padding holds: an int8 input's zero point.
    int fill = 0;
};

/// The epilogue's channel is axis 1.
void planConvolution(Plan& plan, const Convolution& convolution, Epilogue epilogue);

/// Two spatial axes, without dilation.
void planTransposedConvolution(Plan& plan, const Convolution& convolution, Epilogue epilogue);

} // namespace ocl4dnn
