#pragma once

#include "ocl4dnn/ops/attention.hpp"
#include "ocl4dnn/ops/depthwise_chain.hpp"
#include "ocl4dnn/ops/pooling.hpp"
#include "ocl4dnn/ops/reduction.hpp"

#include <variant>

namespace ocl4dnn {

struct Assign {
    Tensor out;
    Expr formula;

    /// Whether it only moves elements.
    bool isCopy() const { return formula.kind == Expr::Kind::Input && formula.tensor.type == out.type; }
};

/// An operator that no pass looks into.
struct Routine {
    using Tensors = std::vector<Tensor>;

    std::string name;
    Tensors inputs;
    Tensors outputs;
    std::function<void(Plan&, const Tensors& inputs, const Tensors& outputs)> plan;
    /// Otherwise it gets dense tensors.
    bool takesViews = false;
};

using Operation =
    std::variant<Assign, Convolution, MatMul, Attention, Pooling, Normalization, Excitation, DepthwiseChain, Routine>;

/// Nodes read and write views: of the graph's values, of constants, and of the slots that each run is given.
struct Node {
    Operation operation;
    /// The front end's number for the layer that the node comes from.
    int layer = 0;
    /// The layers whose work it has taken over.
    std::vector<int> fused;
    /// Whether it computes constants, once.
    bool isFolded = false;

    template <class Kind>
    Kind* as() {
        return std::get_if<Kind>(&operation);
    }
    template <class Kind>
    const Kind* as() const {
        return std::get_if<Kind>(&operation);
    }
    /// Null unless the node is an Assign that only moves elements.
    Assign* asCopy() { return as<Assign>() && as<Assign>()->isCopy() ? as<Assign>() : nullptr; }

    /// Each view once for each place where it stands, the main one first.
    std::vector<Tensor*> reads();
    std::vector<Tensor*> writes();
    /// Both.
    std::vector<Tensor*> views();
    /// How many multiplications its sums take, if it is a convolution, a matrix product or an attention.
    double products() const;
    /// Records that the other node's work is now done here.
    void absorb(const Node& other);
};

void planNode(Plan& plan, const Node& node);

/// Calls the one of several lambdas that fits.
template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

} // namespace ocl4dnn
