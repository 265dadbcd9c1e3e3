#pragma once

#include "ocl4dnn/ops/product_choice.hpp"

namespace ocl4dnn {

/// The operands of a product, laid out for one kernel.
struct ProductOperands {
    /// The RIGHT_MODE values of kernels/product.cl.
    enum class RightMode { Quads, Blocks, Taps };

    /// [batch][batch][row][k]
    Tensor left;
    /// Shaped as Product::right. Where the kernel reads chunks, each element stands for one.
    Tensor right;
    /// Empty for a window of one unpadded pixel.
    Tensor taps;
    bool leftIsAligned = false;
    RightMode rightMode = RightMode::Taps;
};

/// Plans whatever packing the kernel needs, and fills in the operands' part of the parameters.
ProductOperands arrangeOperands(Plan& plan, const Product& product, const ProductKernel& kernel, ProductParams& params);

} // namespace ocl4dnn
