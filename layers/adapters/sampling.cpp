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

const Tensor& exactIndices(const LayerView& layer) {
    const Tensor& indices = layer.input(1);
    const int size = layer.input().shape[layer.axis(layer.params.get<int>("axis", 0))];
    refuseIf(indices.type == Type::F16 && !indices.isConstant() && size > largestHalfIndex + 1,
             "indices as halves, for an axis of more than 2049", "use DNN_TARGET_OPENCL");
    return indices;
}

void planGatherLayer(Plan& plan, const LayerView& layer) {
    const Tensor& data = layer.input(0);
    const Tensor& indices = exactIndices(layer);
    const int axis = layer.axis(layer.params.get<int>("axis", 0));
    const int outer = elementCount(data.shape, 0, axis);
    const int inner = elementCount(data.shape, axis + 1, data.rank());
    planGather(plan, data.reshaped({outer, data.shape[axis], inner}), 1, indices.reshaped({indices.count(), 1}),
               layer.output().reshaped({outer, indices.count(), inner}));
}

void planGatherElements(Plan& plan, const LayerView& layer) {
    planGather(plan, layer.input(0), layer.axis(layer.params.get<int>("axis", 0)), exactIndices(layer), layer.output());
}

} // namespace

const Adapter padding{routine<planPadding, true>};
const Adapter gather{routine<planGatherLayer>};
const Adapter gatherElements{routine<planGatherElements>};

} // namespace ocl4dnn::adapters
