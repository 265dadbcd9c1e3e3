#include "ocl4dnn/graph/graph.hpp"

namespace ocl4dnn {
namespace {

void broadcastOperands(Expr& formula, const Shape& shape) {
    Expr::forEach(formula, Expr::Kind::Input, [&](Expr& leaf) { leaf.tensor = leaf.tensor.broadcast(shape); });
}

} // namespace

Tensor Graph::addValue(const Shape& shape, Type type) {
    Tensor value = Tensor::slot(static_cast<int>(values.size()), shape, type);
    value.storage->kind = Storage::Kind::Value;
    return values.emplace_back(std::move(value));
}

void Graph::add(Operation operation) {
    std::visit(Overloaded{
                   [](Assign& op) { broadcastOperands(op.formula, op.out.shape); },
                   [](Convolution& op) { broadcastOperands(op.epilogue, op.out.shape); },
                   [](MatMul& op) { broadcastOperands(op.epilogue, op.out.shape); },
                   [](Attention& op) { broadcastOperands(op.score, op.scoreShape()); },
                   [](auto&) {},
               },
               operation);
    nodes.push_back({std::move(operation), currentLayer});
}

bool Graph::isWhole(const Tensor& view) const {
    return valueOf(view) >= 0 && view.offset == 0 && view.count() == values[valueOf(view)].count() &&
           inOrderOf(view, view).isDense();
}

void Graph::erase(const std::vector<bool>& marked) {
    const auto isMarked = [&](const Node& node) { return marked[&node - nodes.data()]; };
    nodes.erase(std::remove_if(nodes.begin(), nodes.end(), isMarked), nodes.end());
}

Edges::Edges(Graph& graph) : writers(graph.values.size()), readers(graph.values.size()) {
    for (size_t i = 0; i < graph.nodes.size(); ++i)
        link(graph.nodes[i], static_cast<int>(i));
}

int Edges::producerOf(const Tensor& view) const {
    const int value = Graph::valueOf(view);
    return value >= 0 && writers[value].size() == 1 ? writers[value][0] : -1;
}

bool Edges::isOnlyReadBy(const Tensor& view, int node) const {
    const std::vector<int>& nodes = readers[Graph::valueOf(view)];
    return std::all_of(nodes.begin(), nodes.end(), [&](int reader) { return reader == node; });
}

void Edges::unlink(Node& node, int position) {
    for (const auto& [views, lists] : {std::pair(node.reads(), &readers), std::pair(node.writes(), &writers)}) {
        for (const Tensor* view : views) {
            if (const int value = Graph::valueOf(*view); value >= 0) {
                std::vector<int>& list = (*lists)[value];
                list.erase(std::find(list.begin(), list.end(), position));
            }
        }
    }
}

void Edges::link(Node& node, int position) {
    for (const auto& [views, lists] : {std::pair(node.reads(), &readers), std::pair(node.writes(), &writers)}) {
        for (const Tensor* view : views) {
            if (const int value = Graph::valueOf(*view); value >= 0) {
                writers.resize(std::max<size_t>(writers.size(), value + 1));
                readers.resize(writers.size());
                (*lists)[value].push_back(position);
            }
        }
    }
}

std::vector<std::vector<Tensor*>> viewsByValue(Graph& graph) {
    std::vector<std::vector<Tensor*>> views(graph.values.size());
    for (Node& node : graph.nodes)
        for (Tensor* view : node.views())
            if (const int value = Graph::valueOf(*view); value >= 0)
                views[value].push_back(view);
    return views;
}

void GraphPlanner::add(Node node) {
    for (Tensor* view : node.views()) {
        const int value = Graph::valueOf(*view);
        if (value >= 0 && !memory_[value])
            memory_[value] = plan_.scratch(graph_.values[value].shape, graph_.values[value].type);
        if (value >= 0)
            view->storage = memory_[value].storage;
    }
    if (node.isFolded)
        plan_.addOnce([&] { planNode(plan_, node); });
    else
        planNode(plan_, node);
}

} // namespace ocl4dnn
