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

const Tensor& exactIndices(const LayerView& layer, int axisSize) {
    const Tensor& indices = layer.input(1);
    refuseIf(indices.type == Type::F16 && !indices.isConstant() && axisSize > largestHalfIndex + 1,
             "indices as halves, for an axis of more than 2049", "use DNN_TARGET_OPENCL");
    return indices;
}

const Tensor& exactIndices(const LayerView& layer) {
    return exactIndices(layer, layer.input().shape[layer.axis(layer.params.get<int>("axis", 0))]);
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

/// Turns each tuple of coordinates along the data's axes from `firstAxis` on into one index of those axes together.
/// That is out of range if a coordinate is.
Tensor joinedCoordinates(Plan& plan, const LayerView& layer, int firstAxis) {
    const Shape& shape = layer.input().shape;
    const int axes = layer.input(1).size(-1);
    if (firstAxis < 0 || firstAxis + axes > layer.input().rank())
        reject(cv::format("%d coordinates from axis %d on do not fit %s", axes, firstAxis, toString(shape).c_str()));
    // The numbers of a formula are floats.
    const int count = elementCount(shape, firstAxis, firstAxis + axes);
    if (count > 1 << 24)
        throw Unsupported("the coordinates span more than 2^24 positions");
    const Tensor tuples = layer.input(1).reshaped({layer.input(1).count() / axes, axes});
    Tensor joined = plan.scratch({tuples.shape[0], 1}, Type::I32);
    Expr earlier = 0.0F;
    for (int axis = 0; axis < axes; ++axis, earlier = joined) {
        exactIndices(layer, shape[firstAxis + axis]);
        const auto size = static_cast<float>(shape[firstAxis + axis]);
        const auto outside = static_cast<float>(count);
        const Tensor given = tuples.sliced(1, axis, 1);
        const Expr isValid = call("and", {call("greaterorequal", {given, -size}), call("less", {given, size})});
        const Expr index = call("add", {call("mul", {earlier, size}), call("mod", {given, size})});
        planAssign(plan, joined,
                   call("where", {call("and", {isValid, call("less", {earlier, outside})}), index, outside}));
    }
    return joined;
}

void planGatherNd(Plan& plan, const LayerView& layer) {
    const Tensor& data = layer.input();
    const int batchAxes = layer.params.get<int>("batch_dims", 0);
    const Tensor indices = joinedCoordinates(plan, layer, batchAxes);
    const int batches = elementCount(data.shape, 0, batchAxes);
    const int inner = elementCount(data.shape, batchAxes + layer.input(1).size(-1), data.rank());
    const int picks = indices.count() / batches;
    planGather(plan, data.reshaped({batches, data.count() / batches / inner, inner}), 1,
               indices.reshaped({batches, picks, 1}), layer.output().reshaped({batches, picks, inner}));
}

std::string scatterReduction(const LayerView& layer) {
    const std::string name = layer.word("reduction", "none");
    if (name != "none" && name != "add" && name != "mul" && name != "max" && name != "min")
        reject("the reduction \"" + name + "\" is unknown");
    return name == "none" ? "" : name;
}

void planScatterLayer(Plan& plan, const LayerView& layer) {
    requireEqual("the updates' rank", layer.input(2).rank(), "the data's", layer.input().rank());
    planAssign(plan, layer.output(), layer.input());
    planScatter(plan, layer.input(2), layer.axis(layer.params.get<int>("axis", 0)), exactIndices(layer),
                scatterReduction(layer), layer.output());
}

void planScatterNd(Plan& plan, const LayerView& layer) {
    const Tensor& out = layer.output();
    const Tensor indices = joinedCoordinates(plan, layer, 0);
    const int inner = elementCount(out.shape, layer.input(1).size(-1), out.rank());
    planAssign(plan, out, layer.input());
    planScatter(plan, layer.input(2).reshaped({indices.count(), inner}), 0, indices, scatterReduction(layer),
                out.reshaped({out.count() / inner, inner}));
}

} // namespace

const Adapter gatherNd{routine<planGatherNd>};
const Adapter scatter{routine<planScatterLayer>};
const Adapter scatterNd{routine<planScatterNd>};
const Adapter padding{routine<planPadding, true>};
const Adapter gather{routine<planGatherLayer>};
const Adapter gatherElements{routine<planGatherElements>};

} // namespace ocl4dnn::adapters
