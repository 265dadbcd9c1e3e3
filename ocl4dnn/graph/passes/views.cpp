#include "ocl4dnn/graph/passes.hpp"

namespace ocl4dnn {
namespace {

/// Widens `view` by `next`, if that follows it directly along the axis.
bool extend(Tensor& view, const Tensor& next, int axis) {
    Tensor following = view;
    following.offset += view.shape[axis] * view.strides[axis];
    following.shape[axis] = next.shape[axis];
    if (!(following == next))
        return false;
    view.shape[axis] += next.shape[axis];
    return true;
}

bool extend(Assign& copy, const Assign& next) {
    for (int axis = 0; axis < copy.out.rank() && copy.out.rank() == next.out.rank(); ++axis) {
        Assign wider = copy;
        // An axis of one element has no stride to go by.
        if (copy.out.shape[axis] == 1) {
            wider.out.strides[axis] = next.out.offset - copy.out.offset;
            wider.formula.tensor.strides[axis] = next.formula.tensor.offset - copy.formula.tensor.offset;
        }
        if (extend(wider.out, next.out, axis) && extend(wider.formula.tensor, next.formula.tensor, axis)) {
            copy = wider;
            return true;
        }
    }
    return false;
}

/// Parts that are neighbours both before and after a join become one part.
void mergeNeighbouringCopies(Graph& graph) {
    std::vector<bool> merged(graph.nodes.size());
    Assign* previous = nullptr;
    for (size_t i = 0; i < merged.size(); ++i) {
        Assign* copy = graph.nodes[i].asCopy();
        merged[i] = previous && copy && extend(*previous, *copy);
        previous = merged[i] ? previous : copy;
    }
    graph.erase(merged);
}

void readSourcesOfCopies(Graph& graph) {
    std::vector<Tensor> sources(graph.values.size());
    for (Node& node : graph.nodes) {
        for (Tensor* view : node.reads())
            if (const int value = Graph::valueOf(*view); value >= 0 && sources[value])
                *view = view->within(sources[value]).value_or(*view);
        if (const Assign* copy = node.asCopy(); copy && graph.isWhole(copy->out))
            sources[Graph::valueOf(copy->out)] = inOrderOf(copy->out, copy->formula.tensor);
    }
}

} // namespace

void forwardViews(Graph& graph) {
    readSourcesOfCopies(graph);
    mergeNeighbouringCopies(graph);
    readSourcesOfCopies(graph);
}

} // namespace ocl4dnn
