#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"

namespace ocl4dnn {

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

        int gate = -1;
        if (const int value = Graph::valueOf(depthwise->out); value >= 0 && isFloat(depthwise->out.type))
            for (const int reader : rewriter.edges.readers[value])
                if (const auto* excitation = rewriter.find<Excitation>(reader);
                    excitation && excitation->in == depthwise->out)
                    gate = reader;
        if (gate >= 0)
            chain.excitation = *rewriter.find<Excitation>(gate);
        rewriter.replace(node, std::move(chain));
        rewriter.become(node, feeder);
        if (gate >= 0)
            rewriter.absorb(node, gate);
    }
}

} // namespace ocl4dnn
