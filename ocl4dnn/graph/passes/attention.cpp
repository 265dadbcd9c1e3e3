#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {
namespace {

/// Whether two whole views are the same stack of matrices, whatever their leading axes.
bool isSameStack(const Tensor& written, const Tensor& read) {
    return written.isDense() && read.isDense() && written.count() == read.count() && read.rank() >= 2 &&
           written.size(-1) == read.size(-1) && written.size(-2) == read.size(-2);
}

/// Gives a stack that broadcasts to the leading axes of `from` those of `to`.
bool restack(Tensor& stack, Shape from, Shape to) {
    std::copy(stack.shape.end() - 2, stack.shape.end(), from.end() - 2);
    std::copy(stack.shape.end() - 2, stack.shape.end(), to.end() - 2);
    const auto view = stack.broadcast(from).tryReshape(to);
    stack = view.value_or(stack);
    return view.has_value();
}

/// Exporters often scale the queries and the keys, where the scores can be scaled for nothing.
void absorbScaling(Rewriter& rewriter, int node, Tensor Attention::*operand) {
    Attention attention = *rewriter.find<Attention>(node);
    const int feeder = rewriter.feederOf(attention.*operand, node);
    const auto* scaling = rewriter.find<Assign>(feeder);
    const auto formula = scaling ? formulaOf(attention.*operand, *scaling) : std::nullopt;
    if (!formula || (formula->function != "mul" && formula->function != "div") ||
        rewriter.edges.readers[Graph::valueOf(attention.*operand)].size() != 1)
        return;
    const size_t side = formula->function == "mul" && formula->arguments[0].kind == Expr::Kind::Number ? 1 : 0;
    const Expr& scaled = formula->arguments[side];
    const Expr& factor = formula->arguments[1 - side];
    if (scaled.kind != Expr::Kind::Input || !isFloat(scaled.tensor.type) || factor.kind != Expr::Kind::Number ||
        !std::isnormal(factor.number))
        return;
    attention.*operand = scaled.tensor;
    attention.score = attention.score.of(call(formula->function, {Expr::sum(), factor}));
    rewriter.replace(node, attention);
    rewriter.absorb(node, feeder);
}

void fuseAt(Rewriter& rewriter, int node) {
    Graph& graph = rewriter.graph;
    const auto feeder = [&](const Tensor& view, int reader) {
        const bool isReadOnce = graph.isWhole(view) && rewriter.edges.readers[Graph::valueOf(view)].size() == 1;
        return isReadOnce ? rewriter.feederOf(view, reader) : -1;
    };
    const auto* weighting = rewriter.find<MatMul>(node);
    const int second = weighting ? feeder(weighting->a, node) : -1;
    const auto* softmax = rewriter.find<Normalization>(second);
    const int first = softmax ? feeder(softmax->in, second) : -1;
    const auto* scoring = rewriter.find<MatMul>(first);
    if (!scoring || softmax->mode != Normalization::Mode::Softmax || !isFloat(scoring->a.type) ||
        !isFloat(scoring->out.type) || !softmax->in.isDense() || !softmax->out.isDense() ||
        softmax->endAxis != softmax->in.rank() || !isSameStack(scoring->out, weighting->a) ||
        elementCount(softmax->in.shape, softmax->firstAxis, softmax->endAxis) != weighting->a.size(-1) ||
        weighting->a.count() / weighting->a.size(-1) != weighting->out.count() / weighting->out.size(-1))
        return;

    Attention attention{scoring->a, scoring->b.transposed(), weighting->b, weighting->out, scoring->epilogue};
    const auto fitsStack = [&](Tensor& stack) { return restack(stack, scoring->out.shape, weighting->out.shape); };
    bool expressible = fitsStack(attention.queries) && fitsStack(attention.keys);
    Expr::forEach(attention.score, Expr::Kind::Input, [&](Expr& leaf) { expressible &= fitsStack(leaf.tensor); });
    if (!expressible)
        return;
    // The kernel has no epilogue, so that of the second product becomes a formula again.
    std::optional<Node> follower;
    if (weighting->epilogue.kind != Expr::Kind::Sum || !isFloat(weighting->out.type)) {
        attention.out = graph.addValue(weighting->out.shape, Type::F32);
        follower = graph.nodes[node];
        follower->operation = Assign{weighting->out, weighting->epilogue.of(attention.out)};
        graph.nodes[node].fused.clear();
    }
    rewriter.replace(node, attention);
    if (follower)
        rewriter.insertAfter(node, *follower);
    rewriter.become(node, second);
    rewriter.become(node, first);
    absorbScaling(rewriter, node, &Attention::queries);
    absorbScaling(rewriter, node, &Attention::keys);
}

} // namespace

void fuseAttention(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node)
        fuseAt(rewriter, node);
}

} // namespace ocl4dnn
