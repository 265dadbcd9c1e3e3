#include "layers/adapters/onnx_windows.hpp"
#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/sampling.hpp"

namespace ocl4dnn::adapters {
namespace {

bool isTransposed(const LayerView& layer) {
    return layer.params.type == "ConvTranspose2";
}

OnnxWindow convolutionWindow(const LayerView& layer) {
    const Tensor& weights = layer.input(1);
    requireEqual("the weights' rank", weights.rank(), "the input's", layer.input().rank());
    if (weights.rank() < 3)
        reject("the input has no spatial axis");
    const int groups = layer.params.get<int>("group", 1);
    requireEqual("the input's channel count", layer.input().shape[1], "that of the weights",
                 isTransposed(layer) ? weights.shape[0] : int64_t{weights.shape[1]} * groups);
    OnnxWindow result = onnxWindow(layer, {weights.shape.begin() + 2, weights.shape.end()}, isTransposed(layer));
    result.output[1] = isTransposed(layer) ? weights.shape[1] * groups : weights.shape[0];
    return result;
}

Shape convolutionShape(const LayerView& layer) {
    return convolutionWindow(layer).output;
}

void lowerOnnxConvolution(Graph& graph, const LayerView& layer) {
    Convolution problem{layer.floatInput(0), layer.floatInput(1), layer.output(), convolutionWindow(layer).window};
    problem.isTransposed = isTransposed(layer);
    if (const Tensor bias = layer.optionalInput(2))
        problem.epilogue = call("add", {Expr::sum(), alongAxis(bias, layer.output(), 1)});
    graph.add(problem);
}

/// The zero points are known only in a run, so it sums in floats: as many channels at a time as stay exact.
void lowerIntegerConvolution(Graph& graph, const LayerView& layer) {
    if (!layer.params.get<bool>("int32_output", false))
        throw Unsupported("only ConvInteger has a kernel");
    const Window window = convolutionWindow(layer).window;
    const auto centred = [&](int input, int axis) {
        const Tensor zero = layer.optionalInput(input + 2);
        const Tensor& steps = layer.input(input);
        return computed(graph, Type::F32, zero ? call("sub", {steps, alongAxis(zero, steps, axis)}) : Expr(steps));
    };
    const int channels = layer.input(1).shape[1];
    const int piece = (1 << 24) / (255 * 255) / window.taps();
    if (piece == 0 || (channels > piece && channels != layer.input().shape[1]))
        throw Unsupported("a group's sums are too long for floats");
    const auto plan = [=](Plan& target, const auto& inputs, const auto& outputs) {
        const Tensor sums = target.scratch(outputs[0].shape, Type::F32);
        const Tensor part = channels > piece ? target.scratch(sums.shape, Type::I32) : Tensor();
        for (int first = 0; first < channels; first += piece) {
            const auto share = [&](const Tensor& all) {
                return part ? all.sliced(1, first, std::min(piece, channels - first)) : all;
            };
            planConvolution(target, {share(inputs[0]), share(inputs[1]), sums, window});
            planAssign(target, first == 0 ? outputs[0] : part, sums);
            if (first > 0)
                planAssign(target, outputs[0], call("add", {outputs[0], part}));
        }
    };
    graph.add(Routine{"ConvInteger", {centred(0, 1), centred(1, 0)}, {layer.output()}, plan});
}

/// A depthwise convolution over the past and the input together.
void lowerCausalConvolution(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.floatInput();
    const Tensor& weights = layer.floatInput(1);
    requireEqual("the input's rank", in.rank(), "that of a sequence", 3);
    Window window;
    window.size[2] = weights.size(-1);
    window.dilation[2] = layer.params.get<int>("dilation", 1);
    const int history = elementCount({window.size[2] - 1, window.dilation[2]});
    if (window.dilation[2] < 1)
        reject("the dilation must be positive");
    const Tensor joined = graph.addValue({in.shape[0], in.shape[1], history + in.shape[2]}, Type::F32);
    if (history > 0)
        graph.assign(joined.sliced(2, 0, history), layer.optionalInput(3) ? Expr(layer.input(3)) : Expr(0.0F));
    graph.assign(joined.sliced(2, history, in.shape[2]), in);
    Expr epilogue = layer.optionalInput(2) ? call("add", {Expr::sum(), alongAxis(layer.input(2), in, 1)}) : Expr::sum();
    if (layer.word("activation", "none") != "none")
        epilogue = call("swish", {epilogue});
    graph.add(Convolution{joined, weights, layer.output(), window, epilogue});
    if (history > 0 && layer.outputs.size() > 1) {
        requireShape(layer.outputs[1], {in.shape[0], in.shape[1], history}, "dilation",
                     "put zeros between the weights instead");
        graph.assign(layer.outputs[1], joined.sliced(2, in.shape[2], history));
    }
}

OnnxWindow poolingWindow(const LayerView& layer) {
    return onnxWindow(layer, layer.integers("kernel_size"));
}

Shape poolingShape(const LayerView& layer) {
    return poolingWindow(layer).output;
}

void lowerOnnxPooling(Graph& graph, const LayerView& layer) {
    const OnnxWindow sliding = poolingWindow(layer);
    const std::string& type = layer.params.type;
    Pooling problem;
    problem.in = type == "MaxPool" ? layer.input() : layer.floatInput();
    problem.out = layer.output();
    problem.window = sliding.window;
    problem.padEnd = sliding.padEnd;
    if (type == "LpPool") {
        const auto power = layer.params.get<float>("p", 2);
        problem.kind = Pooling::Kind::Sum;
        problem.in = computed(graph, Type::F32, call("pow", {call("abs", {problem.in}), power}));
        problem.out = graph.addValue(problem.out.shape, Type::F32);
        graph.add(problem);
        return graph.assign(layer.output(), call("pow", {problem.out, 1 / power}));
    }
    problem.kind = type == "MaxPool" ? Pooling::Kind::Max : Pooling::Kind::Average;
    problem.countsPadding = layer.params.get<bool>("count_include_pad", false);
    if (layer.outputs.size() == 1)
        return graph.add(problem);
    if (layer.params.get<bool>("storage_order", false) || problem.in.count() > 1 << 24)
        throw Unsupported("the kernel counts indices by rows, and up to 2^24");
    problem.indices = graph.addValue(problem.out.shape, Type::F32);
    graph.add(problem);
    graph.assign(layer.outputs[1], call("add", {problem.indices, planeStarts(problem.in.shape)}));
}

Shape unpooledShape(const LayerView& layer) {
    Shape shape = onnxWindow(layer, layer.integers("kernel_size"), true).output;
    const Shape wanted = layer.knownIntegers(2);
    // The specification's example counts the indices in the first shape, and ONNX Runtime in the second.
    refuseIf(!wanted.empty() && wanted != shape, "an output_shape that the window does not give",
             "leave it out, and add a Pad");
    return shape;
}

void planOnnxUnpooling(Plan& plan, const LayerView& layer) {
    const auto flat = [](const Tensor& tensor) { return tensor.reshaped({tensor.count()}); };
    planAssign(plan, layer.output(), 0.0F);
    planScatter(plan, flat(layer.input(0)), 0, flat(layer.input(1)), "", flat(layer.output()));
}

} // namespace

const Adapter causalConvolution{lowerCausalConvolution, Adapter::TakesEmptyTensors};
const Adapter onnxUnpooling = Adapter{routine<planOnnxUnpooling>}.knowing({2}).shapedBy(unpooledShape);
const Adapter convolution2 = Adapter{lowerOnnxConvolution}.shapedBy(convolutionShape);
const Adapter convolutionInteger = Adapter{lowerIntegerConvolution}.shapedBy(convolutionShape);
const Adapter onnxPooling = Adapter{lowerOnnxPooling}.shapedBy(poolingShape);

} // namespace ocl4dnn::adapters
