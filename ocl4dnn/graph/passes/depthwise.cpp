#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {
namespace {

/// The node, or -1. It will move forward, so its weights cannot be ones that a node in between computes.
int excitationOf(const Rewriter& rewriter, const Tensor& view) {
    if (Graph::valueOf(view) < 0)
        return -1;
    const auto isGiven = [](const MatMul& product) { return product.b.storage->kind == Storage::Kind::Constant; };
    for (const int reader : rewriter.edges.readers[Graph::valueOf(view)]) {
        const auto* excitation = rewriter.find<Excitation>(reader);
        if (excitation && excitation->in == view && isGiven(excitation->first) && isGiven(excitation->second))
            return reader;
    }
    return -1;
}

} // namespace

void fuseDepthwise(Graph& graph, const std::function<bool(const DepthwiseChain&)>& pays) {
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* depthwise = rewriter.find<Convolution>(node);
        if (!depthwise || !depthwise->isDepthwise())
            continue;
        const int feeder = rewriter.feederOf(depthwise->in, node);
        const auto* first = rewriter.find<Convolution>(feeder);
        if (!first || !(first->out == depthwise->in) || rewriter.edges.readers[Graph::valueOf(first->out)].size() != 1)
            continue;
        DepthwiseChain chain{*first, *depthwise, std::nullopt};
        if (!chain.hasKernel() || !pays(chain))
            continue;

        const int gate = excitationOf(rewriter, depthwise->out);
        if (gate >= 0)
            chain.excitation = *rewriter.find<Excitation>(gate);
        rewriter.replace(node, std::move(chain));
        rewriter.become(node, feeder);
        if (gate >= 0)
            rewriter.absorb(node, gate);
    }
}

} // namespace ocl4dnn
