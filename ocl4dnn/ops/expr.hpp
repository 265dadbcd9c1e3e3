#pragma once

#include "ocl4dnn/runtime/tensor.hpp"

namespace ocl4dnn {

/// A per-element formula. Layers describe themselves with one, and fusion is substituting one into another.
struct Expr {
    enum class Kind {
        Number,
        Input, ///< a tensor, broadcast to the output's shape
        Table, ///< 256 int8 values, for "lookup"
        Sum,   ///< the sum that a convolution or product has computed
        Call,  ///< a function of kernels/functions.cl
    };
    Kind kind = Kind::Sum;
    float number = 0;
    Tensor tensor;
    std::string function;
    std::vector<Expr> arguments;

    Expr() = default;
    Expr(float value) : kind(Kind::Number), number(value) {}
    Expr(Tensor input) : kind(Kind::Input), tensor(std::move(input)) {}
    Expr(std::string name, std::vector<Expr> operands)
        : kind(Kind::Call), function(std::move(name)), arguments(std::move(operands)) {}

    static Expr sum() { return {}; }
    static Expr table(Tensor values) {
        Expr expr(std::move(values));
        expr.kind = Kind::Table;
        return expr;
    }

    int count(Kind wanted) const {
        int total = kind == wanted ? 1 : 0;
        for (const Expr& argument : arguments)
            total += argument.count(wanted);
        return total;
    }
};

inline Expr call(std::string function, std::vector<Expr> arguments) {
    return {std::move(function), std::move(arguments)};
}

} // namespace ocl4dnn
