#pragma once

#include "ocl4dnn/ops/formula.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// The host side of kernels/prologue.cl: a formula of a product's left operand, which is its Sum.
class Prologue {
public:
    Prologue() = default;
    /// Throws Unsupported when the formula has more operands than a kernel takes.
    Prologue(const Expr& formula, const Shape& shape);

    /// Views with the left operand's shape, which operators rearrange as they do that operand.
    std::vector<Tensor> operands;

    /// False for the bare Sum.
    explicit operator bool() const { return !text_.empty(); }
    void define(Program& program) const;
    /// The operands must be [batch][batch][image][pixel][channel] by now, and not vary with the pixel.
    void bind(Launch& launch) const;

private:
    PrologueParams params_{};
    std::string text_;
};

} // namespace ocl4dnn
