#include "ocl4dnn/graph/passes.hpp"
#include "ocl4dnn/graph/passes/patterns.hpp"
#include "ocl4dnn/ops/group_norm.hpp"

namespace ocl4dnn {
namespace {

/// How many channels of `images` a line of the norm covers. Zero unless lines and weights are of whole channels.
int groupChannelsOf(const Normalization& norm, const Shape& images) {
    const int pixels = Window::flat(images)[2];
    const int length = elementCount(norm.in.shape, norm.firstAxis, norm.endAxis);
    if (length % pixels != 0 || images[1] % (length / pixels) != 0)
        return 0;
    const int channels = length / pixels;
    if (!norm.scale && !norm.shift)
        return channels;
    const int groups = images[1] / channels;
    const bool byChannel = norm.scale && norm.shift && norm.scale.count() == norm.shift.count() &&
                           norm.weightPeriod == groups && norm.scale.count() % groups == 0 &&
                           images[1] % norm.scale.count() == 0;
    return byChannel ? channels : 0;
}

Tensor givenOr(const Tensor& weights, float value) {
    return weights ? weights : Tensor::constant(cv::Mat(1, 1, CV_32F, cv::Scalar(value)));
}

void splitNorm(Rewriter& rewriter, int node) {
    const Normalization norm = *rewriter.find<Normalization>(node);
    // Exporters write a group norm as an instance norm of a reshaped view, so only the value shows the channels.
    const Tensor images = rewriter.graph.values[Graph::valueOf(norm.in)];
    const int groupChannels = images.rank() >= 4 ? groupChannelsOf(norm, images.shape) : 0;
    if (groupChannels == 0)
        return;
    const Tensor terms = rewriter.graph.addValue({3, images.shape[0], images.shape[1]}, Type::F32);
    const auto planStatistics = [groupChannels, epsilon = norm.epsilon](Plan& plan, const auto& in, const auto& out) {
        planGroupStatistics(plan, {in[0], in[1], in[2], out[0], groupChannels, epsilon});
    };
    const Routine::Tensors inputs{images.reshaped(Window::flat(images.shape)), givenOr(norm.scale, 1),
                                  givenOr(norm.shift, 0)};
    // As one axis, which no other layout can express.
    rewriter.replace(node, Routine{"statistics", inputs, {terms.reshaped({terms.count()})}, planStatistics, true});

    Shape perChannel(images.rank(), 1);
    std::copy_n(images.shape.begin(), 2, perChannel.begin());
    const auto term = [&](int index) { return terms.at(0, index).reshaped(perChannel).broadcast(images.shape); };
    Expr formula = call("add", {call("mul", {call("sub", {images, term(0)}), term(1)}), term(2)});
    rewriter.insertAfter(
        node, {Assign{norm.out.reshaped(images.shape), std::move(formula)}, rewriter.graph.nodes[node].layer});
}

bool standardizesTrailingAxes(const Normalization& norm) {
    return norm.mode == Normalization::Mode::Standardize && norm.firstAxis >= 0 && norm.firstAxis < norm.endAxis &&
           norm.endAxis == norm.in.rank() && norm.in.isDense() && norm.out.isDense() &&
           norm.out.count() == norm.in.count();
}

} // namespace

void splitGroupNorms(Graph& graph) {
    // Fewer elements are through sooner in the norm's one launch.
    const int leastElements = 1 << 14;
    Rewriter rewriter(graph);
    for (int node = 0; node < rewriter.size(); ++node) {
        const auto* norm = rewriter.find<Normalization>(node);
        if (norm && norm->in.count() >= leastElements && standardizesTrailingAxes(*norm) && graph.isWhole(norm->in))
            splitNorm(rewriter, node);
    }
}

} // namespace ocl4dnn
