#pragma once

#include "ocl4dnn/ops/epilogue.hpp"

namespace ocl4dnn {

/// out[..., M, N] = epilogue(a[..., M, K] * b[..., K, N]), with the leading axes broadcast.
/// The operands may be any views; the output's rows are contiguous. The epilogue's channel is N.
void planMatMul(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& out, Epilogue epilogue);

/// A constant [K, N] matrix in the layout that products with `a` read, for operators that use it many times.
Tensor packedForMatMul(Plan& plan, const Tensor& a, const Tensor& b);

} // namespace ocl4dnn
