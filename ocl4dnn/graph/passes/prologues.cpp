#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"
#include "ocl4dnn/ops/prologue.hpp"

namespace ocl4dnn {
namespace {

/// Makes the formula's one operand of full size the product's own, and the rest of it the prologue.
bool takeFormula(const Assign& producer, Tensor& operand, Expr& prologue) {
    const auto formula = formulaOf(operand, producer);
    if (!formula || !isFloat(operand.type) || prologue.kind != Expr::Kind::Sum)
        return false;
    Tensor subject;
    prologue = *formula;
    Expr::forEach(prologue, Expr::Kind::Input, [&](Expr& leaf) {
        bool isBroadcast = false;
        for (int axis = 0; axis < operand.rank(); ++axis)
            isBroadcast |= operand.shape[axis] > 1 && leaf.tensor.strides[axis] == 0;
        if (isBroadcast || (subject && !(subject == leaf.tensor)))
            return;
        subject = leaf.tensor;
        leaf = Expr::sum();
    });
    operand = subject;
    return subject && isFloat(subject.type) && fits<Prologue>(prologue, subject.shape);
}

/// The formula that only this operand of a node reads, or -1.
int soleFormula(const Rewriter& rewriter, const Tensor& operand, int node) {
    const int feeder = rewriter.feederOf(operand, node);
    const auto* formula = rewriter.find<Assign>(feeder);
    return formula && !formula->isCopy() && rewriter.edges.readers[Graph::valueOf(operand)].size() == 1 ? feeder : -1;
}

/// A prologue is computed for each tap, which in a long convolution costs more than a launch of its own.
bool isTooHeavy(const Node& node) {
    const double mostProducts = 5e8;
    const auto* convolution = node.as<Convolution>();
    return convolution && convolution->window.taps() > 1 && node.products() > mostProducts;
}

} // namespace

void fusePrologues(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        if (!rewriter.find<Convolution>(node) && !rewriter.find<MatMul>(node))
            continue;
        const int feeder = soleFormula(rewriter, *graph.nodes[node].reads()[0], node);
        if (feeder < 0 || isTooHeavy(graph.nodes[node]))
            continue;
        const Assign& producer = *rewriter.find<Assign>(feeder);
        Node fused = graph.nodes[node];
        auto* convolution = fused.as<Convolution>();
        // A product of few rows has a kernel of its own, which is worth more than a launch.
        auto* product = fused.as<MatMul>();
        if (convolution ? takeFormula(producer, convolution->in, convolution->prologue) &&
                              convolution->takesPrologue(convolution->prologue)
                        : product->out.count() / product->out.size(-1) > mostFewRows &&
                              takeFormula(producer, product->a, product->prologue)) {
            rewriter.replace(node, std::move(fused.operation));
            rewriter.absorb(node, feeder);
        }
    }
}

} // namespace ocl4dnn
