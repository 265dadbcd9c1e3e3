#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {
namespace {

/// The node as a product of a matrix with constants, in a formula of constants.
std::optional<MatMul> asDenseLayer(const Rewriter& rewriter, int node) {
    std::optional<MatMul> product;
    if (const auto* convolution = rewriter.find<Convolution>(node))
        product = asFullyConnected(*convolution);
    else if (const auto* matMul = rewriter.find<MatMul>(node))
        product = *matMul;
    if (!product || product->a.rank() != 2)
        return std::nullopt;
    const std::vector<Tensor*> reads = rewriter.graph.nodes[node].reads();
    const bool isFixed =
        std::all_of(reads.begin() + 1, reads.end(), [](const Tensor* view) { return view->isConstant(); });
    return isFixed ? product : std::nullopt;
}

/// Whether the matrix shows just what `out`, with one value for each image and channel, has written.
bool showsAllOf(const Tensor& matrix, const Tensor& out) {
    return out.rank() >= 2 && matrix.shape == Shape{out.shape[0], out.shape[1]} && matrix.count() == out.count() &&
           matrix.offset == out.offset && matrix.isDense() && out.isDense();
}

} // namespace

void fuseExcitations(Graph& graph) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const std::optional<MatMul> second = asDenseLayer(rewriter, node);
        const int hidden = second ? rewriter.feederOf(second->a, node) : -1;
        const std::optional<MatMul> first = asDenseLayer(rewriter, hidden);
        const int mean = first ? rewriter.feederOf(first->a, hidden) : -1;
        const auto* pooling = rewriter.find<Pooling>(mean);
        // Its kernels read neighbouring channels side by side.
        if (!pooling || pooling->kind != Pooling::Kind::Average || !pooling->isGlobal() ||
            Window::hasPlanes(pooling->in) || !showsAllOf(first->a, pooling->out) || !showsAllOf(second->a, first->out))
            continue;
        if (const Excitation excitation{pooling->in, *first, *second}; excitation.hasKernels()) {
            rewriter.replace(node, excitation);
            rewriter.absorb(node, hidden);
            rewriter.become(node, mean);
        }
    }
}

} // namespace ocl4dnn
