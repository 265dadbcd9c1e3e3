#include "layers/adapters/adapters.hpp"
#include "layers/adapters/onnx_windows.hpp"
#include "layers/adapters/quantization.hpp"
#include "ocl4dnn/ops/elementwise.hpp"

namespace ocl4dnn::adapters {
namespace {

/// One of OpenCV's per-axis lists, for the input's spatial axes.
Window::Triple tripleOf(const std::vector<size_t>& values, const Tensor& in, int fallback) {
    const int axes = in.rank() - 2;
    if (axes < 1 || axes > 3)
        throw Unsupported("the input has no spatial axis, or more than three");
    if (static_cast<int>(values.size()) < axes)
        reject(cv::format("the window has %zu axes, but the input has %d spatial ones", values.size(), axes));
    Window::Triple triple{fallback, fallback, fallback};
    for (int axis = 0; axis < axes; ++axis)
        triple[3 - axes + axis] = static_cast<int>(values[axis]);
    return triple;
}

Convolution convolutionOf(const LayerView& layer, const Tensor& in, const Tensor& weights) {
    const auto& fields = layer.as<cv::dnn::BaseConvolutionLayer>();
    if (!weights)
        reject("the layer has no weights, as a blob or as a second input");
    const int outputs = OCL4DNN_OPENCV_5 ? layer.params.get<int>("num_output") : fields.numOutput;
    requireEqual("num_output", outputs, "the weights' number of outputs", layer.output().shape.at(1));
    const Window window{tripleOf(fields.kernel_size, in, 1), tripleOf(fields.strides, in, 1),
                        tripleOf(fields.dilations, in, 1), tripleOf(fields.pads_begin, in, 0)};
    return {in, weights, layer.output(), window};
}

/// OpenCV's own SAME padding leaves the dilation out.
void applyPadMode(const LayerView& layer, Convolution& problem) {
    if (layer.isOnnx())
        return followOnnx(layer, problem);
    const std::string& mode = layer.as<cv::dnn::BaseConvolutionLayer>().padMode;
    for (int axis = 0; axis < 3 && !mode.empty(); ++axis) {
        const int64_t excess = problem.window.extent(axis, Window::spatial(problem.out.shape)[axis]) -
                               Window::spatial(problem.in.shape)[axis];
        problem.window.pad[axis] = mode == "SAME" ? static_cast<int>(std::max<int64_t>(excess, 0) / 2) : 0;
    }
}

Convolution floatConvolution(const LayerView& layer) {
    Convolution problem = convolutionOf(layer, layer.floatInput(), layer.operand(1));
    if (!isFloat(problem.weights.type))
        reject(cv::format("the weights are %s, but the layer takes floats", nameOf(problem.weights.type)));
    if (layer.outputs.size() != 1)
        throw Unsupported("the layer has several outputs");
    if (const Tensor bias = layer.operand(2))
        problem.epilogue = call("add", {Expr::sum(), alongAxis(bias, layer.output(), 1)});
    return problem;
}

void lowerFloatConvolution(Graph& graph, const LayerView& layer) {
    Convolution problem = floatConvolution(layer);
    applyPadMode(layer, problem);
    graph.add(problem);
}

void lowerInt8Convolution(Graph& graph, const LayerView& layer) {
    const Expr epilogue = requantizedOutput(layer, 1);
    Convolution problem = convolutionOf(layer, int8Input(layer), layer.blob(0));
    applyPadMode(layer, problem);
    problem.fill = layer.params.get<int>("input_zeropoint");
    problem.epilogue = epilogue;
    graph.add(problem);
}

void lowerDeconvolution(Graph& graph, const LayerView& layer) {
    Convolution problem = floatConvolution(layer);
    problem.isTransposed = true;
    if (layer.isOnnx())
        followOnnx(layer, problem);
    graph.add(problem);
}

void lowerPooling(Graph& graph, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::PoolingLayer>();
    const std::string kind = layer.word("pool", "max");
    if (layer.inputCount() != 1 || fields.kernel_size.empty() || kind == "stochastic")
        throw Unsupported("only max, average and sum pooling have kernels");
    Pooling problem;
    problem.kind = kind == "max" ? Pooling::Kind::Max : kind == "ave" ? Pooling::Kind::Average : Pooling::Kind::Sum;
    problem.in = isQuantized(layer) ? int8Input(layer) : layer.floatInput();
    problem.out = layer.output();
    if (layer.outputs.size() == 2)
        problem.indices = layer.outputs[1];
    // A global window comes with strides and padding for two axes, whatever the input's rank.
    const auto perAxis = [&](std::vector<size_t> values, int fallback) {
        if (fields.globalPooling && values.size() == 2 && problem.in.rank() == 5)
            values.insert(values.begin(), fallback);
        return tripleOf(values, problem.in, fallback);
    };
    problem.window = {
        perAxis(fields.kernel_size, 1), perAxis(fields.strides, 1), {1, 1, 1}, perAxis(fields.pads_begin, 0)};
    problem.padEnd = perAxis(fields.pads_end, 0);
    problem.countsPadding = fields.avePoolPaddedArea;
    if (isQuantized(layer)) {
        problem.outZeroPoint = checkedZeroPoint(layer.params.get<int>("zeropoints", 0));
        problem.inZeroPoint = checkedZeroPoint(layer.params.get<int>("input_zeropoint", problem.outZeroPoint));
        problem.multiplier = checkedScale(layer.params.get<float>("multiplier", 1));
    }
    if (layer.isOnnx())
        followOnnx(layer, problem);
    if (!layer.isOnnx() || !problem.indices || isQuantized(layer))
        return graph.add(problem);
    problem.indices = graph.addValue(problem.indices.shape, Type::F32);
    graph.add(problem);
    graph.assign(layer.outputs[1], call("add", {problem.indices, planeStarts(problem.in.shape)}));
}

void planMaxUnpool(Plan& plan, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::MaxUnpoolLayer>();
    if (fields.poolStride.width < 1 || fields.poolStride.height < 1)
        reject(
            cv::format("the stride is %dx%d, but must be positive", fields.poolStride.height, fields.poolStride.width));
    Window window;
    window.size = {1, fields.poolKernel.height, fields.poolKernel.width};
    window.stride = {1, fields.poolStride.height, fields.poolStride.width};
    Tensor indices = layer.floatInput(1);
    if (layer.isOnnx()) {
        // The importer swaps the two axes of these.
        std::swap(window.size[1], window.size[2]);
        std::swap(window.stride[1], window.stride[2]);
        Shape specified = layer.input().shape;
        for (int axis = 1; axis < 3; ++axis)
            specified.at(axis + 1) = static_cast<int>(window.extent(axis, specified.at(axis + 1)));
        requireShape(layer.output(), specified, "a kernel_shape or strides that differ by axis",
                     "use a ScatterElements");
        indices = plan.scratch(indices.shape, Type::F32);
        planAssign(plan, indices, call("sub", {layer.floatInput(1), planeStarts(specified)}));
    }
    planUnpooling(plan, layer.floatInput(0), indices, layer.output(), window);
}

} // namespace

const Adapter convolution{lowerFloatConvolution, Adapter::PacksWeights};
const Adapter convolutionInt8{lowerInt8Convolution, Adapter::PacksWeights, nullptr, checkInt8Blobs};
const Adapter deconvolution{lowerDeconvolution, Adapter::PacksWeights | Adapter::ReadsSetUp};
const Adapter pooling{lowerPooling, Adapter::SecondOutputIndexes | Adapter::ReadsSetUp};
const Adapter maxUnpool{routine<planMaxUnpool>};

} // namespace ocl4dnn::adapters
