#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {

void skipUnsignedSteps(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* back = rewriter.find<Assign>(node);
        if (!back || back->formula.function != "to_signed")
            continue;
        const Tensor& steps = back->formula.arguments[0].tensor;
        const auto* there = rewriter.find<Assign>(rewriter.edges.producerOf(steps));
        const auto formula =
            there && there->formula.function == "to_unsigned" ? formulaOf(steps, *there) : std::nullopt;
        if (formula)
            rewriter.replace(node, Assign{back->out, formula->arguments[0]});
    }
}

} // namespace ocl4dnn
