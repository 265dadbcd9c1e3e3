#pragma once

#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

/// Views with one to three spatial axes. The number of groups follows from the weights' shape.
struct Convolution {
    Tensor in;
    /// [outputs][inputs per group][window...], or [inputs][outputs per group][window...] when transposed.
    Tensor weights;
    Tensor out;
    Window window;
    Expr epilogue = Expr::sum();
    /// What the padding holds: an int8 input's zero point.
    int fill = 0;
    /// Of the input, before it is padded.
    Expr prologue = Expr::sum();
    bool isTransposed = false;

    bool isDepthwise() const { return !isTransposed && weights.shape[1] == 1 && in.shape[1] > 1; }
    /// Whether the kernel can apply this formula, whose operands have the input's shape, to its input.
    bool takesPrologue(const Expr& formula) const;
};

void planConvolution(Plan& plan, Convolution convolution);

} // namespace ocl4dnn
