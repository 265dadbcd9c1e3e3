#include "ocl4dnn/graph/passes.hpp"

#include <unordered_set>

namespace ocl4dnn {

void removeDeadNodes(Graph& graph) {
    std::unordered_set<const Storage*> needed;
    std::vector<bool> dead(graph.nodes.size());
    for (size_t i = dead.size(); i-- > 0;) {
        const std::vector<Tensor*> results = graph.nodes[i].writes();
        dead[i] = std::none_of(results.begin(), results.end(), [&](const Tensor* view) {
            return view->storage->kind == Storage::Kind::Slot || needed.count(view->storage.get()) > 0;
        });
        if (!dead[i])
            for (const Tensor* view : graph.nodes[i].reads())
                needed.insert(view->storage.get());
    }
    graph.erase(dead);
}

} // namespace ocl4dnn
