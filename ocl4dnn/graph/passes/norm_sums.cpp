#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {

void fuseNormSums(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* norm = rewriter.find<Normalization>(node);
        if (!norm || norm->mode <= Normalization::Mode::LogSoftmax || norm->addend || !graph.isWhole(norm->in))
            continue;
        const int producer = rewriter.edges.producerOf(norm->in);
        const auto* sum = rewriter.find<Assign>(producer);
        const auto formula = sum && sum->formula.function == "add" ? formulaOf(norm->in, *sum) : std::nullopt;
        // The kernel walks both terms in step, so neither may be broadcast.
        const auto isTerm = [](const Expr& term) {
            return term.kind == Expr::Kind::Input && isFloat(term.tensor.type) &&
                   inOrderOf(term.tensor, term.tensor).isDense();
        };
        // The sum is computed later now, so no other node may need it before the norm.
        const std::vector<int>& readers = rewriter.edges.readers[Graph::valueOf(norm->in)];
        if (!formula || !std::all_of(formula->arguments.begin(), formula->arguments.end(), isTerm) ||
            std::count_if(readers.begin(), readers.end(), [&](int reader) { return reader <= node; }) != 1)
            continue;
        Normalization fused = *norm;
        fused.total = readers.size() > 1 ? norm->in : Tensor();
        fused.in = formula->arguments[0].tensor;
        fused.addend = formula->arguments[1].tensor;
        rewriter.replace(node, fused);
        rewriter.absorb(node, producer);
    }
}

} // namespace ocl4dnn
