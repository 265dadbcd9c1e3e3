#include "ocl4dnn/graph/passes.hpp"

#include <utility>

namespace ocl4dnn {
namespace {

/// Each node says which axis of its views it wants innermost, and how much that matters to it.
class LayoutChooser {
public:
    explicit LayoutChooser(Graph& graph)
        : graph_(graph), views_(viewsByValue(graph)), votes_(views_.size()), decided_(views_.size()) {}

    void run() {
        for (Node& node : graph_.nodes)
            voteOnItsOwn(node);
        // In order, since some nodes are fastest when they write the way that they read.
        for (Node& node : graph_.nodes) {
            followInput(node);
            for (const Tensor* out : node.writes())
                if (const int value = Graph::valueOf(*out); value >= 0 && !decided_[value])
                    decide(value);
        }
    }

private:
    static constexpr int preference = 1;
    /// Products load four or more values at a time along the sum, where they are contiguous.
    static constexpr int speed = 2;
    /// Any other layout would cost a copy.
    static constexpr int need = 100;

    void vote(const Tensor& view, int axis, int weight) {
        const int value = Graph::valueOf(view);
        if (value < 0 || view.size(axis) == 1 || view.stride(axis) == 0)
            return;
        const Tensor& whole = graph_.values[value];
        int wanted = 0;
        while (whole.strides[wanted] > std::abs(view.stride(axis)))
            ++wanted;
        votes_[value][wanted] += weight;
    }

    void voteOnItsOwn(Node& node) {
        if (const auto* convolution = node.as<Convolution>(); convolution && !convolution->isDepthwise()) {
            vote(convolution->in, 1, speed);
            vote(convolution->out, 1, preference);
        } else if (const auto* product = node.as<MatMul>()) {
            vote(product->a, -1, speed);
            vote(product->b, -2, need);
            vote(product->out, -1, preference);
        } else if (const auto* attention = node.as<Attention>()) {
            for (const Tensor& view : {attention->queries, attention->keys, attention->values, attention->out})
                vote(view, -1, speed);
        } else if (needsRowMajor(node)) {
            for (const Tensor* view : node.views())
                vote(*view, innermostAxis(Tensor::slot(0, view->shape, view->type)), need);
        }
    }

    static bool needsRowMajor(const Node& node) {
        const auto* routine = node.as<Routine>();
        const auto* norm = node.as<Normalization>();
        const auto* pooling = node.as<Pooling>();
        return (routine && !routine->takesViews) || (norm && norm->weightPeriod > 1) || (pooling && pooling->indices);
    }

    static int innermostAxis(const Tensor& view) {
        const std::vector<int> order = view.memoryOrder();
        const auto last = std::find_if(order.rbegin(), order.rend(), [&](int axis) { return view.shape[axis] > 1; });
        return last == order.rend() ? order.back() : *last;
    }

    void followInput(Node& node) {
        const auto* convolution = node.as<Convolution>();
        if ((convolution && !convolution->isDepthwise()) || node.as<MatMul>() || node.as<Attention>() ||
            needsRowMajor(node))
            return;
        const int weight = node.as<Normalization>() ? need : node.as<Assign>() ? preference : speed + preference;
        const std::vector<Tensor*> inputs = node.reads();
        const auto leader = std::find_if(inputs.begin(), inputs.end(), [](const Tensor* input) {
            return !input->isConstant() && input->stride(innermostAxis(*input)) != 0;
        });
        for (const Tensor* out : node.writes())
            if (leader != inputs.end() && out->rank() == (*leader)->rank())
                vote(*out, innermostAxis(**leader), weight);
    }

    /// The axis with the most votes that all views can express. Without one the value stays row-major.
    void decide(int value) {
        decided_[value] = true;
        std::multimap<int, int, std::greater<>> ranking;
        for (const auto& [axis, votes] : votes_[value])
            ranking.emplace(votes, axis);
        for (const auto& [votes, axis] : ranking)
            if (tryInnermost(value, axis))
                return;
    }

    bool tryInnermost(int value, int axis) {
        Tensor whole = graph_.values[value];
        const int size = std::exchange(whole.shape[axis], 1);
        whole.strides = denseStrides(whole.shape);
        for (int& stride : whole.strides)
            stride *= size;
        whole.shape[axis] = size;
        whole.strides[axis] = 1;
        const std::vector<Tensor*>& views = views_[value];
        if (!std::all_of(views.begin(), views.end(), [&](const Tensor* view) { return view->within(whole); }))
            return false;
        for (Tensor* view : views)
            *view = *view->within(whole);
        return true;
    }

    Graph& graph_;
    std::vector<std::vector<Tensor*>> views_;
    std::vector<std::map<int, int>> votes_;
    std::vector<bool> decided_;
};

} // namespace

void chooseLayouts(Graph& graph) {
    LayoutChooser(graph).run();
}

} // namespace ocl4dnn
