#include "layers/fusion.hpp"

#include "layers/chain.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

/// Longer formulas gain little, and each is a program of its own.
constexpr size_t longestChain = 8;

const Node* constantInput(const Node& node, size_t index) {
    return index < node.constantInputs.size() ? node.constantInputs[index] : nullptr;
}

class Fuser {
public:
    explicit Fuser(const Graph& graph) : graph_(graph), nodes_(graph.nodes()) {}

    std::vector<std::shared_ptr<Chain>> run() {
        for (Node* node : nodes_) {
            node->chain.reset();
            handOverConstant(*node);
        }
        for (Node* node : nodes_) {
            if (!node->skipped.empty()) {
                std::vector<Node*> members{node};
                members.insert(members.end(), node->skipped.begin(), node->skipped.end());
                commit(members);
            }
        }
        // Backwards, so that of two convolutions before one sum the later takes it, and has less far to wait.
        for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node)
            if (!(*node)->chain && (*node)->adapter.has(Adapter::HasEpilogue))
                grow(**node);
        for (Node* node : nodes_)
            if (!node->chain)
                grow(*node);
        for (const Node* producer : keptAside_)
            producer->chain->keepOutputAside();
        return chains_;
    }

private:
    /// A reader that has a constant on the host can fold or pack it.
    static void handOverConstant(const Node& node) {
        Node* reader = node.reader;
        if (!node.adapter.constant || !node.inputs.empty() || !reader || reader->runsInPlace())
            return;
        reader->constantInputs.resize(reader->inputs.size());
        reader->constantInputs.at(Chain::inputFrom(node, *reader)) = &node;
    }

    void commit(const std::vector<Node*>& members) {
        chains_.push_back(std::make_shared<Chain>(members));
        for (Node* member : members)
            member->chain = chains_.back();
    }

    void grow(Node& head) {
        std::vector<Node*> members{&head};
        const bool fusable = head.adapter.has(Adapter::HasEpilogue) || (head.adapter.express && !head.isIdle());
        for (Node* next = head.reader; fusable && next && members.size() < longestChain; next = next->reader) {
            if (next->chain || !next->adapter.express || next->outputs.size() != 1 ||
                next->outputs[0].shape != head.outputs[0].shape)
                break;
            members.push_back(next);
            const Node* aside = nullptr;
            if ((!next->runsInPlace() && !canWait(members, aside)) || !Chain(members).canPlan()) {
                members.pop_back();
                break;
            }
            if (aside)
                keptAside_.push_back(aside);
        }
        commit(members);
    }

    /// Whether the kernel can be launched as late as the last member, although Net holds the earlier members'
    /// inputs free by then. It may need the head's producer to write to memory of its own, `aside`.
    bool canWait(const std::vector<Node*>& members, const Node*& aside) const {
        const Node& head = *members.front();
        const Blob& result = members.back()->outputs[0];
        for (size_t m = 0; m + 1 < members.size(); ++m) {
            const Node& member = *members[m];
            for (size_t i = 0; i < member.inputs.size(); ++i) {
                if (constantInput(member, i) || (m > 0 && i == Chain::inputFrom(*members[m - 1], member)))
                    continue;
                const Blob& input = member.inputs[i];
                const bool readsWhatItWrites = !head.adapter.has(Adapter::HasEpilogue) &&
                                               !head.adapter.has(Adapter::Rearranges) && input.shape == result.shape &&
                                               input.depth == result.depth;
                if (!graph_.isOverwritten(input.buffer, member.step, members.back()->step, members) &&
                    (input.buffer != result.buffer || readsWhatItWrites))
                    continue;
                // A launch of its own costs a formula less than the extra memory would.
                aside = m == 0 && i == 0 && head.adapter.has(Adapter::HasEpilogue) ? soleProducer(head) : nullptr;
                if (!aside)
                    return false;
            }
        }
        return true;
    }

    /// The layer that computes the first input for this reader alone, if there is one.
    const Node* soleProducer(const Node& reader) const {
        for (const Node* node : nodes_)
            if (node->reader == &reader && node->outputs[0].buffer == reader.inputs[0].buffer)
                return node->isIdle() ? soleProducer(*node) : node;
        return nullptr;
    }

    const Graph& graph_;
    std::vector<Node*> nodes_;
    std::vector<std::shared_ptr<Chain>> chains_;
    std::vector<const Node*> keptAside_;
};

} // namespace

std::vector<std::shared_ptr<Chain>> fuse(const Graph& graph) {
    return Fuser(graph).run();
}

} // namespace ocl4dnn
