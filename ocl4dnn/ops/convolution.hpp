#pragma once

#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/product.hpp"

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

/// A window that covers the whole image is a fully connected layer.
std::optional<MatMul> asFullyConnected(const Convolution& convolution);
/// Of one that is neither depthwise nor transposed.
Product productOf(Plan& plan, const Convolution& convolution, int groups);
/// Rearranges a formula's operands as a product sees its output.
void arrangeByPixel(Plan& plan, std::vector<Tensor>& operands, int groups);

} // namespace ocl4dnn
