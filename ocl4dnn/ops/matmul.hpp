#pragma once

#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// Products of up to so many rows have a kernel of their own.
/// With more, re-reading them for every column costs more than a tile's idle lanes.
constexpr int mostFewRows = 8;

/// out[..., M, N] = epilogue(prologue(a[..., M, K]) * b[..., K, N]), for any views, with the leading axes broadcast.
struct MatMul {
    Tensor a;
    Tensor b;
    Tensor out;
    Expr epilogue = Expr::sum();
    Expr prologue = Expr::sum();
};

void planMatMul(Plan& plan, const MatMul& problem);

} // namespace ocl4dnn
