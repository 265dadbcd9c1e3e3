#include "ocl4dnn/ops/sampling.hpp"
#include "layers/adapters/adapters.hpp"

namespace ocl4dnn::adapters {
namespace {

void planPadding(Plan& plan, const LayerView& layer) {
    const Tensor& in = layer.input();
    const std::vector<int> pairs = layer.integers("paddings");
    // Torch's paddings may leave the batch axis out.
    const int describedRank = layer.params.get<int>("input_dims", -1);
    if (describedRank > in.rank())
        reject(cv::format("input_dims is %d, but the input's rank is %d", describedRank, in.rank()));
    Shape before(describedRank != -1 && in.rank() > describedRank ? 1 : 0, 0);
    for (size_t i = 0; i < pairs.size(); i += 2)
        before.push_back(pairs[i]);
    before.resize(in.shape.size(), 0);
    const std::string kind = layer.word("type", "constant");
    if (kind != "constant" && kind != "reflect" && kind != "edge")
        throw Unsupported("no kernel has the padding type " + kind);
    const PadMode mode = kind == "constant" ? PadMode::Constant : kind == "edge" ? PadMode::Edge : PadMode::Reflect;
    const float value = layer.params.get<float>("value", 0);
    const float fill = in.type == Type::I8 ? static_cast<float>(cv::saturate_cast<int8_t>(value)) : value;
    planPad(plan, in, before, mode, fill, layer.output());
}

void planGatherLayer(Plan& plan, const LayerView& layer) {
    const Tensor& data = layer.input(0);
    const Tensor& indices = layer.input(1);
    const int axis = layer.axis(layer.params.get<int>("axis", 0));
    const int outer = elementCount(data.shape, 0, axis);
    const int inner = elementCount(data.shape, axis + 1, data.rank());
    planGather(plan, data.reshaped({outer, data.shape[axis], inner}), 1, indices.reshaped({indices.count(), 1}),
               layer.output().reshaped({outer, indices.count(), inner}));
}

void planGatherElements(Plan& plan, const LayerView& layer) {
    planGather(plan, layer.input(0), layer.axis(layer.params.get<int>("axis", 0)), layer.input(1), layer.output());
}

void planResizeLayer(Plan& plan, const LayerView& layer) {
    const bool isInterp = layer.params.type == "Interp";
    const std::string interpolation = isInterp ? "bilinear" : layer.word("interpolation", "");
    if (interpolation != "nearest" && interpolation != "bilinear" && interpolation != "opencv_linear")
        throw Unsupported("no kernel has the interpolation " + interpolation);
    ResizeMode mode;
    mode.linear = interpolation != "nearest";
    mode.alignCorners = isInterp || layer.params.get<bool>("align_corners", false);
    mode.halfPixelCentres = interpolation == "opencv_linear" || layer.params.get<bool>("half_pixel_centers", false);
    planResize(plan, layer.input(), mode, layer.output());
}

/// A second input gives only the size.
void lowerResize(Graph& graph, const LayerView& layer) {
    requireEqual("the input's rank", layer.input().rank(), "the rank that resizing takes", 4);
    if (layer.input().shape == layer.output().shape)
        return graph.assign(layer.output(), layer.input());
    lowerRoutine(graph, {layer.facts, {layer.input()}, layer.outputs}, planResizeLayer, true);
}

} // namespace

const Adapter padding{routine<planPadding, true>};
const Adapter gather{routine<planGatherLayer>};
const Adapter gatherElements{routine<planGatherElements>};
const Adapter resize{lowerResize, Adapter::IdleInPlace};

} // namespace ocl4dnn::adapters
