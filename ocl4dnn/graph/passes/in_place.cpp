#include "ocl4dnn/graph/passes.hpp"

#include <utility>

namespace ocl4dnn {

void writeInPlace(Graph& graph) {
    std::vector<std::vector<Tensor*>> views = viewsByValue(graph);
    std::vector<bool> dropped(graph.nodes.size());
    // Backwards, so that a target has its own place already, and the last and widest of several joins gets the parts.
    for (size_t node = dropped.size(); node-- > 0;) {
        const Assign* copy = graph.nodes[node].asCopy();
        if (!copy || !graph.isWhole(copy->formula.tensor))
            continue;
        const int value = Graph::valueOf(copy->formula.tensor);
        const Tensor place = inOrderOf(copy->formula.tensor, copy->out);
        std::vector<Tensor> moved;
        for (const Tensor* view : views[value])
            if (view != &copy->formula.tensor)
                moved.push_back(view->within(place).value_or(Tensor()));
        if (!std::all_of(moved.begin(), moved.end(), [](const Tensor& view) { return static_cast<bool>(view); }))
            continue;
        auto next = moved.begin();
        for (Tensor* view : std::exchange(views[value], {})) {
            if (view == &copy->formula.tensor)
                continue;
            *view = *next++;
            if (const int target = Graph::valueOf(place); target >= 0)
                views[target].push_back(view);
        }
        dropped[node] = true;
    }
    graph.erase(dropped);
}

} // namespace ocl4dnn
