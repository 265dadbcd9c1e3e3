#pragma once

#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// Makes the `value` of functions.cl a type that holds each value of this one.
void defineMath(Program& program, Type type);

/// out = expr, for any views. Formulas of integers are computed as integers, and all others as FP32. So are int8 ones.
void planAssign(Plan& plan, const Tensor& out, const Expr& expr);

/// A dense copy. That of a constant is made once.
Tensor denseCopy(Plan& plan, const Tensor& tensor, Type type);

/// The tensor itself if it is dense or empty, else a copy.
Tensor asDense(Plan& plan, const Tensor& tensor);

/// The same, as FP32.
Tensor asDenseFloats(Plan& plan, const Tensor& tensor);

/// A view where the strides allow one, else a copy. An empty tensor stays empty.
Tensor reshapeOrCopy(Plan& plan, const Tensor& tensor, const Shape& shape);

/// Gives an operator dense scratch in the place of an output whose strides it cannot take.
class Outputs {
public:
    explicit Outputs(Plan& plan) : plan_(plan) {}

    Tensor dense(const Tensor& out);
    /// With the output's shape, and strides that can also express `shape`.
    Tensor reshapable(const Tensor& out, const Shape& shape);
    /// Copies from the scratch, after the operator's launches.
    void deliver();

private:
    Plan& plan_;
    std::vector<std::pair<Tensor, Tensor>> detours_;
};

} // namespace ocl4dnn
