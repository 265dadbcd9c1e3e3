#include "ocl4dnn/ops/prologue.hpp"

#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

Prologue::Prologue(const Expr& formula, const Shape& shape) {
    if (formula.kind == Expr::Kind::Sum)
        return;
    const Formula written(formula, shape);
    if (written.operands.size() > PROLOGUE_OPERANDS || written.scalars.size() > PROLOGUE_SCALARS ||
        !written.tables.empty())
        throw Unsupported("the prologue has too many operands");
    operands = written.operands;
    std::copy(written.scalars.begin(), written.scalars.end(), params_.scalars);
    text_ = written.text;
}

void Prologue::define(Program& program) const {
    program.define("EACH_FACTOR(DO)", listForKernel(operands));
    const auto variesByRow = [](const Tensor& operand) { return operand.shape[2] > 1 && operand.strides[2] != 0; };
    if (*this)
        program.define("PROLOGUE", text_)
            .define("FACTORS_BY_ROW", std::any_of(operands.begin(), operands.end(), variesByRow));
}

void Prologue::bind(Launch& launch) const {
    PrologueParams params = params_;
    for (size_t i = 0; i < operands.size(); ++i) {
        launch.in(operands[i]);
        params.operands[i] = stridesOf(operands[i]);
    }
    launch.value(params);
}

} // namespace ocl4dnn
