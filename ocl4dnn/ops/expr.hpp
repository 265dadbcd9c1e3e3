#pragma once

#include "ocl4dnn/runtime/tensor.hpp"

#include <cmath>
#include <iterator>

namespace ocl4dnn {

/// A per-element formula. Layers describe themselves with one, and fusion is substituting one into another.
struct Expr {
    enum class Kind {
        Number,
        Input, ///< a tensor, broadcast to the shape of the result
        Table, ///< 256 int8 values, for "lookup"
        Sum,   ///< the sum that a product has computed, or in a prologue the operand that it has loaded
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

    bool operator==(const Expr& other) const {
        const bool sameNumber = number == other.number && std::signbit(number) == std::signbit(other.number);
        return kind == other.kind && sameNumber && function == other.function && tensor == other.tensor &&
               arguments == other.arguments;
    }

    /// Calls `action` on each leaf of a kind. It may replace the leaf.
    template <class Self, class Action>
    static void forEach(Self& expr, Kind wanted, const Action& action) {
        if (expr.kind == wanted)
            return action(expr);
        for (Self& argument : expr.arguments)
            forEach(argument, wanted, action);
    }

    /// This formula with `value` in the place of its Sum.
    Expr of(const Expr& value) const {
        Expr result = *this;
        forEach(result, Kind::Sum, [&](Expr& leaf) { leaf = value; });
        return result;
    }
};

/// Takes an array, since each argument in an initializer_list would be copied whole.
template <size_t Count>
Expr call(std::string function, Expr (&&arguments)[Count]) {
    return {std::move(function), {std::make_move_iterator(arguments), std::make_move_iterator(arguments + Count)}};
}

} // namespace ocl4dnn
