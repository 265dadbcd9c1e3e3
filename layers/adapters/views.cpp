// Layers that copy one strided view into another.
#include "layers/adapters/adapters.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/parts.hpp"

#include <algorithm>

namespace ocl4dnn::adapters {
namespace {

void copyView(Plan& plan, const Tensor& out, const Tensor& view) {
    planAssign(plan, out.reshaped(view.shape), view);
}

/// Copies each input to its output, or the only input to every output.
void planCopies(Plan& plan, const LayerView& layer) {
    for (size_t i = 0; i < layer.outputs.size(); ++i)
        copyView(plan, layer.outputs[i], layer.input(std::min(static_cast<int>(i), layer.inputCount() - 1)));
}

void planConcat(Plan& plan, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::ConcatLayer>();
    const int axis = layer.axis(fields.axis);
    const Tensor& out = layer.output();
    std::vector<Tensor> inputs;
    for (int i = 0; i < layer.inputCount(); ++i)
        requireEqual("an input's rank", inputs.emplace_back(layer.input(i)).rank(), "the output's", out.rank());
    if (!fields.padding)
        return planJoin(plan, inputs, axis, out);
    planAssign(plan, out, static_cast<float>(fields.paddingValue));
    int position = 0;
    for (const Tensor& in : inputs) {
        Tensor part = out;
        for (int a = 0; a < out.rank(); ++a)
            part = part.sliced(a, a == axis ? position : (out.shape[a] - in.shape[a]) / 2, in.shape[a]);
        planAssign(plan, part, in);
        position += in.shape[axis];
    }
}

/// A slice by begin, end or size, and steps. The output's shape gives the lengths.
Expr expressRanges(const LayerView& layer) {
    Tensor view = layer.input();
    const Tensor& out = layer.output();
    const std::vector<int> begins = layer.integers("begin");
    if (begins.empty())
        throw Unsupported("the layer splits its input");
    std::vector<int> steps = layer.integers("steps");
    steps.resize(begins.size(), 1);
    // A negative axis says where the ranges start.
    const int given = layer.params.get<int>("axis", 1);
    const int firstAxis = given < 0 ? layer.axis(given) : 0;
    for (size_t i = 0; i < begins.size() && firstAxis + static_cast<int>(i) < view.rank(); ++i) {
        const int axis = firstAxis + static_cast<int>(i);
        const int size = view.shape[axis];
        const int begin = std::clamp(begins[i] < 0 ? begins[i] + size : begins[i], 0, size - 1);
        const int64_t last = begin + int64_t{out.shape.at(axis) - 1} * steps[i];
        if (last < 0 || last >= size)
            throw Unsupported("OpenCV's output shape does not follow from the steps");
        view = view.sliced(axis, begin, out.shape[axis], steps[i]);
    }
    return view;
}

void planSlice(Plan& plan, const LayerView& layer) {
    if (layer.params.has("begin"))
        return planAssign(plan, layer.output(), expressRanges(layer));
    planSplit(plan, layer.input(), layer.axis(layer.params.get<int>("axis", 1)), layer.outputs);
}

Expr expressCrop(const LayerView& layer) {
    Tensor view = layer.input();
    const int firstAxis = layer.axis(layer.params.get<int>("axis", 2));
    std::vector<int> offsets = layer.integers("offset");
    offsets.resize(view.rank() - firstAxis, offsets.empty() ? 0 : offsets[0]);
    for (int axis = firstAxis; axis < view.rank(); ++axis)
        view = view.sliced(axis, offsets[axis - firstAxis], layer.output().shape.at(axis));
    return view;
}

Expr expressPermute(const LayerView& layer) {
    const std::vector<int> order = layer.integers("order");
    return std::is_sorted(order.begin(), order.end()) ? layer.input() : layer.input().permuted(order);
}

const Shape& imageShape(const LayerView& layer) {
    requireEqual("the input's rank", layer.input().rank(), "the rank that the layer takes", 4);
    return layer.input().shape;
}

void planRegrouped(Plan& plan, const LayerView& layer, const Shape& shape, const std::vector<int>& order) {
    for (size_t i = 0; i < layer.outputs.size(); ++i)
        copyView(plan, layer.outputs[i], layer.input(static_cast<int>(i)).reshaped(shape).permuted(order));
}

void planShuffle(Plan& plan, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int groups = layer.as<cv::dnn::ShuffleChannelLayer>().group;
    planRegrouped(plan, layer, {s[0], groups, s[1] / groups, s[2] * s[3]}, {0, 2, 1, 3});
}

void planReorg(Plan& plan, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int step = layer.params.get<int>("reorg_stride", 2);
    planRegrouped(plan, layer, {s[0], s[1] * s[2] / step / step, step, s[3], step}, {0, 2, 4, 1, 3});
}

void planDepthToSpace(Plan& plan, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int block = layer.params.get<int>("blocksize");
    const int depth = s[1] / block / block;
    if (layer.word("mode", "dcr") == "crd")
        planRegrouped(plan, layer, {s[0], depth, block, block, s[2], s[3]}, {0, 1, 4, 2, 5, 3});
    else
        planRegrouped(plan, layer, {s[0], block, block, depth, s[2], s[3]}, {0, 3, 4, 1, 5, 2});
}

void planSpaceToDepth(Plan& plan, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int block = layer.params.get<int>("blocksize");
    planRegrouped(plan, layer, {s[0], s[1], s[2] / block, block, s[3] / block, block}, {0, 3, 5, 1, 2, 4});
}

void planTile(Plan& plan, const LayerView& layer) {
    const Tensor& in = layer.input();
    Shape single;
    Shape repeated;
    for (int axis = 0; axis < in.rank(); ++axis) {
        single.insert(single.end(), {1, in.shape[axis]});
        repeated.insert(repeated.end(), {layer.output().shape.at(axis) / in.shape[axis], in.shape[axis]});
    }
    copyView(plan, layer.output(), in.reshaped(single).broadcast(repeated));
}

Expr expressExpand(const LayerView& layer) {
    const Tensor& in = layer.input();
    if (in.count() == layer.output().count())
        return in.reshaped(layer.output().shape);
    return layer.params.get<bool>("const_input_1d", false) ? in.reshaped({in.count()}) : in;
}

} // namespace

const Adapter reshape{nullptr, planCopies, Adapter::IdleInPlace};
const Adapter identity{[](const LayerView& layer) { return layer.value(); }, nullptr, Adapter::IdleInPlace};
const Adapter split{nullptr, planCopies};
const Adapter concat{nullptr, planConcat};
const Adapter slice{expressRanges, planSlice, Adapter::Rearranges};
const Adapter crop{expressCrop, nullptr, Adapter::Rearranges};
const Adapter permute{expressPermute, nullptr, Adapter::Rearranges | Adapter::IdleInPlace};
const Adapter shuffleChannel{nullptr, planShuffle, Adapter::IdleInPlace};
const Adapter reorg{nullptr, planReorg};
const Adapter depthToSpace{nullptr, planDepthToSpace};
const Adapter spaceToDepth{nullptr, planSpaceToDepth};
const Adapter tile{nullptr, planTile};
const Adapter expand{expressExpand, nullptr, Adapter::Rearranges};

} // namespace ocl4dnn::adapters
