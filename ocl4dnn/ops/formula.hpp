#pragma once

#include "ocl4dnn/kernels/params.h"
#include "ocl4dnn/ops/expr.hpp"

namespace ocl4dnn {

/// An Expr as OpenCL C, which names its operands X(n), its numbers S(n), its tables T(n) and its Sum x.
/// Numbers are arguments, so that formulas of one form share a program.
struct Formula {
    /// Broadcast to the shape.
    std::vector<Tensor> operands;
    std::vector<Tensor> tables;
    std::vector<float> scalars;
    std::string text;

    /// The first operand is number `reserved`. Those before it are left empty for the caller.
    Formula(const Expr& expr, const Shape& shape, size_t reserved = 0);

private:
    std::string write(const Expr& expr, const Shape& shape, std::vector<std::pair<const Expr*, std::string>>& written);
};

/// "DO(n, type)" for each tensor from `first` on. An empty one counts as FP32.
std::string listForKernel(const std::vector<Tensor>& tensors, size_t first = 0);

/// Whether each of these views can be accessed four channels at a time. An empty one can.
bool allHaveQuads(const std::vector<Tensor>& views);

/// Of a view that is [batch][batch][image][pixel][channel].
Strides stridesOf(const Tensor& view);

} // namespace ocl4dnn
