#include "ocl4dnn/graph/passes.hpp"

namespace ocl4dnn {
namespace {

void numberSingleConstants(Assign& assign) {
    // Numbers are floats, and a formula without a float tensor computes in integers.
    if (!(isFloat(assign.out.type) || assign.out.type == Type::I8) || assign.isCopy())
        return;
    Expr::forEach(assign.formula, Expr::Kind::Input, [](Expr& leaf) {
        Tensor single = leaf.tensor;
        for (int axis = 0; axis < single.rank(); ++axis)
            if (single.strides[axis] == 0)
                single.shape[axis] = 1;
        if (single.storage->kind == Storage::Kind::Constant && single.count() == 1)
            leaf = static_cast<float>(single.hostValues()[0]);
    });
}

} // namespace

void foldConstants(Graph& graph) {
    const Edges edges(graph);
    const std::vector<std::vector<Tensor*>> views = viewsByValue(graph);
    const auto readsConstants = [&](int node) {
        const std::vector<Tensor*> reads = graph.nodes[node].reads();
        return std::all_of(reads.begin(), reads.end(), [](const Tensor* view) { return view->isConstant(); });
    };
    for (int node = 0; node < static_cast<int>(graph.nodes.size()); ++node) {
        const std::vector<Tensor*> results = graph.nodes[node].writes();
        const int value = Graph::valueOf(*results[0]);
        if (value < 0 || results.size() > 1 || edges.writers[value].back() != node ||
            !std::all_of(edges.writers[value].begin(), edges.writers[value].end(), readsConstants))
            continue;
        const auto constant = std::make_shared<Storage>();
        constant->kind = Storage::Kind::Derived;
        constant->bytes = size_t{1} * graph.values[value].count() * sizeOf(graph.values[value].type);
        for (Tensor* view : views[value])
            view->storage = constant;
        for (const int writer : edges.writers[value])
            graph.nodes[writer].isFolded = true;
    }
    for (Node& node : graph.nodes)
        if (auto* assign = node.as<Assign>())
            numberSingleConstants(*assign);
}

} // namespace ocl4dnn
