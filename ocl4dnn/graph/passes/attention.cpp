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

/// The node that writes all of a view whose value is read just so many times, or -1.
int producerOf(const Rewriter& rewriter, const Tensor& view, size_t reads = 1) {
    const bool fits = rewriter.graph.isWhole(view) && rewriter.edges.readers[Graph::valueOf(view)].size() == reads;
    return fits ? rewriter.edges.producerOf(view) : -1;
}

/// The nodes that give these weights, last first: one, or the three of where(is_nan(x), 0, x), as PyTorch exports it.
std::vector<int> weightingNodes(const Rewriter& rewriter, const Tensor& weights) {
    const int last = producerOf(rewriter, weights);
    const auto* choice = rewriter.find<Assign>(last);
    if (!choice || choice->formula.function != "where" || !choice->out.isDense())
        return {last};
    const std::vector<Expr>& parts = choice->formula.arguments;
    if (parts[0].kind != Expr::Kind::Input || !(parts[1] == 0.0F) || parts[2].kind != Expr::Kind::Input ||
        !parts[0].tensor.isDense() || !parts[2].tensor.isDense())
        return {last};
    const int test = producerOf(rewriter, parts[0].tensor);
    const auto* isNan = rewriter.find<Assign>(test);
    if (!isNan || !isNan->out.isDense() || !(isNan->formula == call("is_nan", {parts[2]})))
        return {last};
    return {last, test, producerOf(rewriter, parts[2].tensor, 2)};
}

MatMul transposed(const MatMul& product) {
    MatMul turned{product.b.transposed(), product.a.transposed(), product.out.transposed(), product.epilogue};
    Expr::forEach(turned.epilogue, Expr::Kind::Input, [](Expr& leaf) { leaf.tensor = leaf.tensor.transposed(); });
    return turned;
}

/// `weighting` is the node's product, or that transposed.
bool fuseAt(Rewriter& rewriter, int node, const MatMul& weighting) {
    Graph& graph = rewriter.graph;
    const std::vector<int> middle = weightingNodes(rewriter, weighting.a);
    const auto* softmax = rewriter.find<Normalization>(middle.back());
    const int first = softmax ? producerOf(rewriter, softmax->in) : -1;
    const auto* scoring = rewriter.find<MatMul>(first);
    if (!scoring || softmax->mode != Normalization::Mode::Softmax || !isFloat(scoring->a.type) ||
        !isFloat(scoring->out.type) || !softmax->in.isDense() || !softmax->out.isDense() ||
        softmax->endAxis != softmax->in.rank() || !isSameStack(scoring->out, weighting.a) ||
        elementCount(softmax->in.shape, softmax->firstAxis, softmax->endAxis) != weighting.a.size(-1) ||
        weighting.a.count() / weighting.a.size(-1) != weighting.out.count() / weighting.out.size(-1))
        return false;

    Attention attention{scoring->a,    scoring->b.transposed(), weighting.b,
                        weighting.out, scoring->epilogue,       middle.size() > 1};
    const auto fitsStack = [&](Tensor& stack) { return restack(stack, scoring->out.shape, weighting.out.shape); };
    bool expressible = fitsStack(attention.queries) && fitsStack(attention.keys);
    Expr::forEach(attention.score, Expr::Kind::Input, [&](Expr& leaf) { expressible &= fitsStack(leaf.tensor); });
    if (!expressible)
        return false;
    // The kernel has no epilogue, so that of the second product becomes a formula again.
    std::optional<Node> follower;
    if (weighting.epilogue.kind != Expr::Kind::Sum || !isFloat(weighting.out.type)) {
        attention.out = graph.addValue(weighting.out.shape, Type::F32);
        follower = graph.nodes[node];
        follower->operation = Assign{weighting.out, weighting.epilogue.of(attention.out)};
        graph.nodes[node].fused.clear();
    }
    rewriter.replace(node, attention);
    if (follower)
        rewriter.insertAfter(node, *follower);
    for (const int taken : middle)
        rewriter.become(node, taken);
    rewriter.become(node, first);
    absorbScaling(rewriter, node, &Attention::queries);
    absorbScaling(rewriter, node, &Attention::keys);
    return true;
}

} // namespace

void fuseAttention(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* product = rewriter.find<MatMul>(node);
        if (!product || std::min({product->a.rank(), product->b.rank(), product->out.rank()}) < 2)
            continue;
        // Nets of images multiply the values by the transposed weights.
        if (!fuseAt(rewriter, node, *product) && !product->b.isConstant())
            fuseAt(rewriter, node, transposed(*product));
    }
}

} // namespace ocl4dnn
