#include "ocl4dnn/graph/passes.hpp"

namespace ocl4dnn {

void storeHalves(Graph& graph) {
    std::vector<bool> isOperand(graph.values.size());
    std::vector<bool> mustStay(graph.values.size());
    const auto mark = [](std::vector<bool>& marks, const Tensor& view) {
        if (view && Graph::valueOf(view) >= 0)
            marks[Graph::valueOf(view)] = true;
    };
    // Kernels apply a prologue only to floats, and load halves one by one unless they come in eights.
    const auto marksFor = [&](const Expr& prologue, int channels) -> std::vector<bool>& {
        return prologue.kind == Expr::Kind::Sum && channels % 8 == 0 ? isOperand : mustStay;
    };
    for (Node& node : graph.nodes) {
        if (const auto* convolution = node.as<Convolution>(); convolution && !convolution->isDepthwise())
            mark(marksFor(convolution->prologue, convolution->weights.shape[convolution->isTransposed ? 0 : 1]),
                 convolution->in);
        else if (const auto* product = node.as<MatMul>())
            mark(marksFor(product->prologue, product->a.size(-1)), product->a);
        else if (const auto* attention = node.as<Attention>())
            for (const Tensor& operand : {attention->queries, attention->keys, attention->values})
                mark(isOperand, operand);
        else if (const auto* pooling = node.as<Pooling>())
            mark(mustStay, pooling->indices);
        else if (const auto* routine = node.as<Routine>(); routine && !routine->takesViews)
            for (const Tensor* view : node.views())
                mark(mustStay, *view);
    }
    const std::vector<std::vector<Tensor*>> views = viewsByValue(graph);
    for (size_t value = 0; value < views.size(); ++value) {
        if (!isOperand[value] || mustStay[value] || graph.values[value].type != Type::F32)
            continue;
        graph.values[value].type = Type::F16;
        for (Tensor* view : views[value])
            view->type = Type::F16;
    }
}

} // namespace ocl4dnn
