#pragma once

#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// out = expr, for any views. Int32 and uint8 tensors are computed as integers, all others as FP32.
void planAssign(Plan& plan, const Tensor& out, const Expr& expr);

/// A dense copy. That of a constant is made once.
Tensor denseCopy(Plan& plan, const Tensor& tensor, Type type);

/// A view where the strides allow one, else a copy. An empty tensor stays empty.
Tensor reshapeOrCopy(Plan& plan, const Tensor& tensor, const Shape& shape);

} // namespace ocl4dnn
