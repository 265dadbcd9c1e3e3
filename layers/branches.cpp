#include "layers/branches.hpp"

#include "layers/chain.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

/// Past this, the launch that is saved matters less than the extra memory.
constexpr int mostBranchElements = 4 << 20;

const Node& lastOf(const Chain& chain) {
    return *chain.members().back();
}

bool holds(const std::vector<Blob>& blobs, const void* buffer) {
    return std::any_of(blobs.begin(), blobs.end(), [&](const Blob& blob) { return blob.buffer == buffer; });
}

class BranchFinder {
public:
    explicit BranchFinder(const Graph& graph) : graph_(graph), nodes_(graph.nodes()) {}

    void tryAttach(Chain& branch) {
        const Node& last = lastOf(branch);
        if (branch.head().isIdle() || !branch.head().adapter.express || last.outputs.size() != 1 ||
            elementCount(last.outputs[0].shape) > mostBranchElements)
            return;
        const Node* product = soleSource(branch);
        const std::optional<int> end = lastUse(last);
        if (!product || !end)
            return;
        const Blob& blob = last.outputs[0];
        auto memory = std::find_if(pool_.begin(), pool_.end(), [&](const Memory& used) {
            return used.shape == blob.shape && used.depth == blob.depth && used.lastUse < product->chain->head().step;
        });
        if (memory == pool_.end())
            memory = pool_.insert(memory, {blob.shape, blob.depth, -1, std::make_shared<cv::UMat>()});
        if (product->chain->tryBranch(branch, memory->array))
            memory->lastUse = *end;
    }

private:
    /// Branches of one shape take turns with it.
    struct Memory {
        Shape shape;
        int depth;
        int lastUse;
        std::shared_ptr<cv::UMat> array;
    };

    /// The last layer of a product's chain, if the branch reads only its result.
    const Node* soleSource(const Chain& branch) const {
        const std::vector<const Blob*> inputs = branch.inputsInMemory();
        if (inputs.empty())
            return nullptr;
        const void* buffer = inputs[0]->buffer;
        const Node* source = nullptr;
        for (const Node* node : nodes_)
            source = node->step < branch.head().step && holds(node->outputs, buffer) ? node : source;
        if (!source || source != &lastOf(*source->chain) || source->outputs.size() != 1 ||
            !source->chain->head().adapter.has(Adapter::HasEpilogue) ||
            graph_.isOverwritten(buffer, source->step, lastOf(branch).step, branch.members()))
            return nullptr;
        const auto isResult = [&](const Blob* input) { return input->buffer == buffer; };
        return std::all_of(inputs.begin(), inputs.end(), isResult) ? source : nullptr;
    }

    /// The step after which nobody reads the layer's output. Empty where a foreign layer may run in place on it,
    /// since that one may count on finding the values in Net's buffer.
    std::optional<int> lastUse(const Node& producer) const {
        const void* buffer = producer.outputs[0].buffer;
        const Node* next = graph_.nextWriter(buffer, producer.step);
        if (!next || (next->isIdle() && holds(next->inputs, buffer)))
            return std::nullopt;
        int end = next->step;
        for (const Node* node : nodes_)
            if (node->step > producer.step && node->step <= next->step && holds(node->inputs, buffer))
                end = std::max(end, lastOf(*node->chain).step);
        return end;
    }

    const Graph& graph_;
    std::vector<Node*> nodes_;
    std::vector<Memory> pool_;
};

} // namespace

void attachBranches(const Graph& graph) {
    BranchFinder finder(graph);
    for (Node* node : graph.nodes())
        if (&node->chain->head() == node)
            finder.tryAttach(*node->chain);
}

} // namespace ocl4dnn
