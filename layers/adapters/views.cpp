// Layers that copy one strided view into another. Passes then remove most of the copies.
#include "layers/adapters/adapters.hpp"
#include "ocl4dnn/ops/elementwise.hpp"

#include <algorithm>
#include <numeric>

namespace ocl4dnn::adapters {
namespace {

void copyView(Graph& graph, const Tensor& out, const Tensor& view) {
    graph.assign(out.reshaped(view.shape), view);
}

/// Copies each input to its output, or the only input to every output.
void lowerCopies(Graph& graph, const LayerView& layer) {
    // A further input of ONNX's Dropout is its ratio, and a further output its mask.
    if (layer.isOnnx() && layer.params.type.rfind("Dropout", 0) == 0) {
        refuseIf(OCL4DNN_OPENCV_5 && layer.known(2) == std::vector{1.0} && layer.known(1) != std::vector{0.0},
                 "training_mode", "export the model for inference");
        for (size_t i = 0; i < layer.outputs.size(); ++i)
            graph.assign(layer.outputs[i], i == 0 ? Expr(layer.input()) : Expr(1.0F));
        return;
    }
    for (size_t i = 0; i < layer.outputs.size(); ++i)
        copyView(graph, layer.outputs[i], layer.input(std::min(static_cast<int>(i), layer.inputCount() - 1)));
}

/// Inputs may be smaller than the output on the other axes too, and are then centred.
std::vector<Tensor> placesOfInputs(const LayerView& layer) {
    const int axis = layer.axis(layer.as<cv::dnn::ConcatLayer>().axis);
    const Tensor& out = layer.output();
    std::vector<Tensor> places;
    int position = 0;
    for (const Tensor& in : layer.inputs) {
        requireEqual("an input's rank", in.rank(), "the output's", out.rank());
        Tensor& place = places.emplace_back(out);
        for (int a = 0; a < out.rank(); ++a)
            place = place.sliced(a, a == axis ? position : (out.shape[a] - in.shape[a]) / 2, in.shape[a]);
        position += in.shape[axis];
    }
    return places;
}

void fillAndJoin(Plan& target, const LayerView& layer) {
    planAssign(target, layer.output(), static_cast<float>(layer.as<cv::dnn::ConcatLayer>().paddingValue));
    const std::vector<Tensor> places = placesOfInputs(layer);
    for (size_t i = 0; i < places.size(); ++i)
        planAssign(target, places[i], layer.inputs[i]);
}

void lowerConcat(Graph& graph, const LayerView& layer) {
    const std::vector<Tensor> places = placesOfInputs(layer);
    const auto add = [](int64_t sum, const Tensor& place) { return sum + place.count(); };
    if (std::accumulate(places.begin(), places.end(), int64_t{0}, add) < layer.output().count())
        return lowerRoutine(graph, layer, fillAndJoin, true);
    for (size_t i = 0; i < places.size(); ++i)
        graph.assign(places[i], layer.inputs[i]);
}

/// A slice by begin, end or size, and steps. The output's shape gives the lengths.
Expr expressRanges(const LayerView& layer) {
    Tensor view = layer.input();
    const Tensor& out = layer.output();
    const std::vector<int> begins = layer.integers("begin");
    std::vector<int> steps = layer.integers("steps");
    steps.resize(begins.size(), 1);
    // A negative axis says where the ranges start.
    const int given = layer.params.get<int>("axis", 1);
    const int firstAxis = given < 0 ? layer.axis(given) : 0;
    for (size_t i = 0; i < begins.size() && firstAxis + static_cast<int>(i) < view.rank(); ++i) {
        const int axis = firstAxis + static_cast<int>(i);
        const int size = view.shape[axis];
        if (layer.isOnnx() && layer.params.has("end")) {
            const int step = steps[i];
            const auto bound = [&](int index, int most) {
                return std::clamp(index < 0 ? index + size : index, std::min(0, most - size), most);
            };
            const int first = std::max(bound(begins[i], step < 0 ? size - 1 : size), 0);
            const int end = bound(layer.integers("end").at(i), step < 0 ? size - 1 : size);
            Shape specified = out.shape;
            specified.at(axis) = std::max(divideUp(step < 0 ? first - end : end - first, std::abs(step)), 0);
            requireShape(out, specified, "these starts, ends and steps", "use a Gather with constant indices");
        }
        const int begin = std::clamp(begins[i] < 0 ? begins[i] + size : begins[i], 0, size - 1);
        const int64_t last = begin + int64_t{out.shape.at(axis) - 1} * steps[i];
        if (last < 0 || last >= size)
            throw Unsupported("OpenCV's output shape does not follow from the steps");
        view = view.sliced(axis, begin, out.shape[axis], steps[i]);
    }
    return view;
}

void lowerSlice(Graph& graph, const LayerView& layer) {
    if (layer.params.has("begin"))
        return graph.assign(layer.output(), expressRanges(layer));
    const int axis = layer.axis(layer.params.get<int>("axis", layer.params.type == "Split2" ? 0 : 1));
    int position = 0;
    for (const Tensor& out : layer.outputs) {
        if (!out)
            continue;
        graph.assign(out, layer.input().sliced(axis, position, out.shape.at(axis)));
        position += out.shape[axis];
    }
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

void lowerRegrouped(Graph& graph, const LayerView& layer, const Shape& shape, const std::vector<int>& order) {
    for (size_t i = 0; i < layer.outputs.size(); ++i)
        copyView(graph, layer.outputs[i], layer.input(static_cast<int>(i)).reshaped(shape).permuted(order));
}

void lowerShuffle(Graph& graph, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int groups = layer.as<cv::dnn::ShuffleChannelLayer>().group;
    lowerRegrouped(graph, layer, {s[0], groups, s[1] / groups, s[2] * s[3]}, {0, 2, 1, 3});
}

void lowerReorg(Graph& graph, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int step = layer.params.get<int>("reorg_stride", 2);
    lowerRegrouped(graph, layer, {s[0], s[1] * s[2] / step / step, step, s[3], step}, {0, 2, 4, 1, 3});
}

void lowerDepthToSpace(Graph& graph, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int block = layer.params.get<int>("blocksize");
    const int depth = s[1] / block / block;
    if (layer.word("mode", "dcr") == "crd")
        lowerRegrouped(graph, layer, {s[0], depth, block, block, s[2], s[3]}, {0, 1, 4, 2, 5, 3});
    else
        lowerRegrouped(graph, layer, {s[0], block, block, depth, s[2], s[3]}, {0, 3, 4, 1, 5, 2});
}

void lowerSpaceToDepth(Graph& graph, const LayerView& layer) {
    const Shape& s = imageShape(layer);
    const int block = layer.params.get<int>("blocksize");
    lowerRegrouped(graph, layer, {s[0], s[1], s[2] / block, block, s[3] / block, block},
                   layer.word("mode", "dcr") == "crd" ? std::vector{0, 1, 3, 5, 2, 4} : std::vector{0, 3, 5, 1, 2, 4});
}

void lowerTile(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.input();
    Shape single;
    Shape repeated;
    for (int axis = 0; axis < in.rank(); ++axis) {
        single.insert(single.end(), {1, in.shape[axis]});
        repeated.insert(repeated.end(), {layer.output().shape.at(axis) / in.shape[axis], in.shape[axis]});
    }
    copyView(graph, layer.output(), in.reshaped(single).broadcast(repeated));
}

Expr expressExpand(const LayerView& layer) {
    const Tensor& in = layer.input();
    if (in.count() == layer.output().count())
        return in.reshaped(layer.output().shape);
    return layer.params.get<bool>("const_input_1d", false) ? in.reshaped({in.count()}) : in;
}

} // namespace

const Adapter reshape = Adapter{lowerCopies, Adapter::IdleInPlace}.knowing({1});
const Adapter identity = Adapter{lowerCopies, Adapter::IdleInPlace}.knowing({1, 2});
const Adapter split{lowerCopies};
const Adapter concat{lowerConcat};
const Adapter slice = Adapter{lowerSlice, Adapter::TakesEmptyTensors}.knowing({1});
const Adapter crop{formula<expressCrop>};
const Adapter permute{formula<expressPermute>, Adapter::IdleInPlace};
const Adapter shuffleChannel{lowerShuffle, Adapter::IdleInPlace};
const Adapter reorg{lowerReorg};
const Adapter depthToSpace{lowerDepthToSpace};
const Adapter spaceToDepth{lowerSpaceToDepth};
const Adapter tile = Adapter{lowerTile}.knowing({1, 2});
const Adapter expand = Adapter{formula<expressExpand>}.knowing({1});

} // namespace ocl4dnn::adapters
