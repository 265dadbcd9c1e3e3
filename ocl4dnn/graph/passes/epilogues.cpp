#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"
#include "ocl4dnn/ops/epilogue.hpp"

namespace ocl4dnn {
namespace {

/// The product with `next` as a further part of its epilogue. That reads the result as `result`.
template <class Product>
std::optional<Operation> withFollower(const Product* given, const Tensor& result, const Assign& next, int channelAxis) {
    if (!given || !staysInRegisters(given->epilogue, given->out.type))
        return std::nullopt;
    Assign follower = next;
    bool expressible = true;
    const auto asTheProductSeesIt = [&](Tensor& view) {
        auto seen = given->out.within(inOrderOf(result, view));
        expressible &= seen.has_value();
        if (seen)
            view = std::move(*seen);
    };
    Expr::forEach(follower.formula, Expr::Kind::Input, [&](Expr& leaf) {
        if (leaf.tensor.storage != result.storage)
            return asTheProductSeesIt(leaf.tensor);
        expressible &= leaf.tensor == result;
        leaf = given->epilogue;
    });
    asTheProductSeesIt(follower.out);
    if (!expressible || follower.formula.count(Expr::Kind::Call) > mostFusedCalls ||
        !(Epilogue::surelyTakes(follower.formula) || fits<Epilogue>(follower.formula, follower.out.shape, channelAxis)))
        return std::nullopt;
    Product product = *given;
    product.out = std::move(follower.out);
    product.epilogue = std::move(follower.formula);
    return Operation(std::move(product));
}

} // namespace

void fuseEpilogues(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* follower = rewriter.find<Assign>(node);
        if (!follower || follower->isCopy() || !(isFloat(follower->out.type) || follower->out.type == Type::I8))
            continue;
        // The fused node runs where the formula did. Of several products the last takes it, and has least far to move.
        std::map<int, Tensor, std::greater<>> results;
        for (const Tensor* operand : graph.nodes[node].reads())
            if (graph.isWhole(*operand))
                results.emplace(rewriter.feederOf(*operand, node), *operand);
        for (const auto& [product, result] : results) {
            auto fused = withFollower(rewriter.find<Convolution>(product), result, *follower, 1);
            if (!fused)
                fused = withFollower(rewriter.find<MatMul>(product), result, *follower, -1);
            if (!fused)
                continue;
            rewriter.replace(node, std::move(*fused));
            rewriter.become(node, product);
            break;
        }
    }
}

} // namespace ocl4dnn
