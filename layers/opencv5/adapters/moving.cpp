#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/sampling.hpp"

#include <numeric>

namespace ocl4dnn::adapters {
namespace {

Expr expressTranspose(const LayerView& layer) {
    std::vector<int> order = layer.integers("perm");
    if (order.empty()) {
        order.resize(layer.input().shape.size());
        std::iota(order.rbegin(), order.rend(), 0);
    }
    for (int& axis : order)
        axis = layer.axis(axis);
    return layer.input().permuted(order);
}

/// The given ones, or else the first `count`.
std::vector<int> listedAxes(const LayerView& layer, int input, size_t count) {
    std::vector<int> axes = layer.knownIntegers(input, "axes");
    if (axes.empty()) {
        axes.resize(count);
        std::iota(axes.begin(), axes.end(), 0);
    }
    requireEqual("the number of axes", static_cast<int>(axes.size()), "that of their values", static_cast<int>(count));
    for (int& axis : axes)
        axis = layer.axis(axis);
    return axes;
}

/// If a range is empty, only the view's shape is of use.
Tensor slicedView(const LayerView& layer) {
    Tensor view = layer.input();
    const std::vector<int> starts = layer.knownIntegers(1, "starts");
    const std::vector<int> ends = layer.knownIntegers(2, "ends");
    const std::vector<int> axes = listedAxes(layer, 3, starts.size());
    std::vector<int> steps = layer.knownIntegers(4, "steps");
    requireEqual("the number of ends", static_cast<int>(ends.size()), "that of starts",
                 static_cast<int>(starts.size()));
    steps.resize(starts.size(), 1);
    for (size_t i = 0; i < axes.size(); ++i) {
        const int size = view.shape[axes[i]];
        const int step = steps[i];
        if (step == 0 || size == 0)
            reject("a step is 0, or an axis is named twice");
        const int most = step < 0 ? size - 1 : size;
        const int first = std::clamp(starts[i] < 0 ? starts[i] + size : starts[i], 0, most);
        const int end = std::clamp(ends[i] < 0 ? ends[i] + size : ends[i], most - size, most);
        const int length = divideUp(std::max(step < 0 ? first - end : end - first, 0), std::abs(step));
        if (length > 0)
            view = view.sliced(axes[i], first, length, step);
        view.shape[axes[i]] = length;
    }
    return view;
}

Shape sliceShape(const LayerView& layer) {
    return slicedView(layer).shape;
}

void lowerOnnxConcat(Graph& graph, const LayerView& layer) {
    const Tensor& out = layer.output();
    const int given = layer.params.get<int>("axis", 1);
    const int axis = given < 0 ? given + out.rank() : given;
    int position = 0;
    for (const Tensor& in : layer.inputs) {
        if (!in)
            continue;
        graph.assign(out.sliced(axis, position, in.shape.at(axis)), in);
        position += in.shape[axis];
    }
}

/// Where the input lies in the output.
Tensor middleOf(Tensor out, const Shape& in, const Shape& before) {
    for (int axis = 0; axis < out.rank(); ++axis)
        out = out.sliced(axis, before[axis], in[axis]);
    return out;
}

/// For what the padding kernel does not cover.
void padByGathering(Graph& graph, Tensor in, const Shape& before, const std::string& mode, const Tensor& out) {
    for (int axis = 0; axis < in.rank(); ++axis) {
        const int size = in.shape[axis];
        const int period = mode == "wrap" ? size : std::max(2 * size - 2, 1);
        std::vector<int> positions(out.shape[axis]);
        std::iota(positions.begin(), positions.end(), -before[axis]);
        for (int& position : positions) {
            const int phase = (position % period + period) % period;
            position = mode == "edge" ? std::clamp(position, 0, size - 1) : phase < size ? phase : period - phase;
        }
        if (out.shape[axis] != size)
            in = gathered(graph, in, axis, positions);
    }
    graph.assign(out, in);
}

/// Negative padding, at either end, crops first.
void lowerPadding(Graph& graph, Tensor in, Shape before, const std::string& mode, const Expr& fill, const Tensor& out) {
    for (int axis = 0; axis < in.rank(); ++axis) {
        const int first = std::max(-before[axis], 0);
        const int end = std::min(in.shape[axis], out.shape[axis] - before[axis]);
        if (end <= first)
            throw Unsupported("nothing of the input is left");
        in = in.sliced(axis, first, end - first);
        before[axis] += first;
    }
    if (in.shape == out.shape)
        return graph.assign(out, in);
    const bool kernelFits = !isWideInteger(in.type) && mode != "wrap" && fill.kind == Expr::Kind::Number;
    if (!kernelFits && mode != "constant")
        return padByGathering(graph, in, before, mode, out);
    const auto plan = [=](Plan& target, const auto& inputs, const auto& outputs) {
        const PadMode kind = mode == "constant" ? PadMode::Constant : mode == "edge" ? PadMode::Edge : PadMode::Reflect;
        if (kernelFits)
            return planPad(target, inputs[0], before, kind, fill.number, outputs[0]);
        planAssign(target, outputs[0], inputs.size() > 1 ? Expr(inputs[1]) : fill);
        planAssign(target, middleOf(outputs[0], inputs[0].shape, before), inputs[0]);
    };
    graph.add(Routine{"Pad", fill.tensor ? std::vector{in, fill.tensor} : std::vector{in}, {out}, plan, true});
}

void lowerOnnxPad(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.input();
    const std::vector<int> pads = layer.knownIntegers(1, "paddings");
    const std::vector<int> axes = listedAxes(layer, 3, pads.size() / 2);
    // The importer puts each axis's two values side by side where they are an attribute.
    const size_t spacing = layer.optionalInput(1) ? 1 : 2;
    Shape before(in.shape.size(), 0);
    for (size_t i = 0; i < axes.size(); ++i)
        before[axes[i]] = pads[i * spacing];
    const std::string mode = layer.word("mode", "constant");
    Expr fill = layer.params.get<float>("value", 0);
    if (const Tensor value = layer.optionalInput(2); value && mode == "constant")
        fill = value.isConstant() && !isWideInteger(in.type) ? Expr(static_cast<float>(value.hostValues()[0]))
                                                             : Expr(value);
    lowerPadding(graph, in, before, mode, fill, layer.output());
}

void lowerCentreCropPad(Graph& graph, const LayerView& layer) {
    Shape before = layer.input().shape;
    for (size_t axis = 0; axis < before.size(); ++axis)
        before[axis] = (layer.output().shape.at(axis) - before[axis]) / 2;
    lowerPadding(graph, layer.input(), before, "constant", 0.0F, layer.output());
}

} // namespace

const Adapter transpose{formula<expressTranspose>};
const Adapter onnxSlice = Adapter{[](Graph& graph, const LayerView& layer) {
                              graph.assign(layer.output(), slicedView(layer));
                          }}.knowing({1, 2, 3, 4})
                              .shapedBy(sliceShape);
const Adapter onnxConcat{lowerOnnxConcat, Adapter::TakesEmptyTensors};
const Adapter onnxPad = Adapter{lowerOnnxPad}.knowing({1, 3});
const Adapter centreCropPad = Adapter{lowerCentreCropPad}.knowing({1, 2});

} // namespace ocl4dnn::adapters
