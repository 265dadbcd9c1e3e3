#include "ocl4dnn/graph/passes.hpp"

namespace ocl4dnn {
namespace {

bool convertsSteps(const Node& node) {
    const auto* assign = node.as<Assign>();
    return assign && (assign->formula.function == "quantize" || assign->formula.function == "dequantize" ||
                      assign->formula.function == "to_signed");
}

/// Kernels are slower in a convoy, which pays only where the host's launches would be the limit.
Settings withConvoysIfSmall(const Graph& graph, Settings settings) {
    const double mostProductsPerNode = 1e8;
    double products = 0;
    double nodes = 0;
    for (const Node& node : graph.nodes) {
        products += node.products();
        nodes += node.isFolded ? 0 : 1;
    }
    if (settings.convoys == Convoys::Auto && products > mostProductsPerNode * nodes)
        settings.convoys = Convoys::Off;
    return settings;
}

} // namespace

Settings optimize(Graph& graph, const Device& device, const Settings& settings) {
    std::vector passes{forwardViews};
    if (std::any_of(graph.nodes.begin(), graph.nodes.end(), convertsSteps))
        passes.insert(passes.end(), {skipUnsignedSteps, forwardViews, keepQuantized, forwardViews});
    if (std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.as<Normalization>(); }))
        passes.push_back(splitGroupNorms);
    // Products get their own formulas before formulas merge, and then those that only merging gives a single reader.
    // Parts that lie side by side after the first writeInPlace() turn further joins into views.
    passes.insert(passes.end(),
                  {foldConstants, fuseEpilogues, mergeFormulas, fuseEpilogues, joinSiblingProducts, forwardViews,
                   fuseAttention, fuseNormSums, fusePrologues, writeInPlace, forwardViews, writeInPlace});
    if (settings.precision == Precision::Fp16 &&
        (device.halfArithmetic || (device.mma && settings.allowsMatrixUnits())))
        passes.push_back(storeHalves);
    passes.insert(passes.end(), {chooseLayouts, fuseExcitations});
    for (const auto pass : passes) {
        removeDeadNodes(graph);
        pass(graph);
    }
    Settings planned = withConvoysIfSmall(graph, settings);
    fuseDepthwise(graph, [&](const DepthwiseChain& chain) { return chain.pays(device, planned); });
    return planned;
}

} // namespace ocl4dnn
