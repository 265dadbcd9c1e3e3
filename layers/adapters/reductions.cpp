#include "layers/adapters/adapters.hpp"
#include "layers/adapters/quantization.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/reduction.hpp"

#include <map>
#include <numeric>
#include <set>

namespace ocl4dnn::adapters {
namespace {

using Mode = Normalization::Mode;

Reduction reductionNamed(const std::string& name) {
    const std::map<std::string, Reduction> reductions{
        {"max", Reduction::Max},      {"min", Reduction::Min},        {"mean", Reduction::Mean},
        {"ave", Reduction::Mean},     {"sum", Reduction::Sum},        {"sum_square", Reduction::SumSquare},
        {"l1", Reduction::L1},        {"l2", Reduction::L2},          {"log_sum_exp", Reduction::LogSumExp},
        {"prod", Reduction::Product}, {"log_sum", Reduction::LogSum},
    };
    const auto found = reductions.find(name);
    if (found == reductions.end())
        throw Unsupported("no kernel has the reduction " + name);
    return found->second;
}

void planReduceLayer(Plan& plan, const LayerView& layer) {
    const Tensor& in = layer.input();
    refuseIf(!OCL4DNN_OPENCV_5 && layer.inputCount() > 1, "the variable input axes", "make it a constant");
    const Reduction reduction = reductionNamed(layer.word("reduce", ""));
    if (layer.params.has(trailingReducedSizes)) {
        const int lines = layer.output().count();
        requireEqual("the length to reduce", elementCount(layer.integers(trailingReducedSizes)), "the input's",
                     in.count() / lines);
        return planReduce(plan, reduction, reshapeOrCopy(plan, in, {lines, in.count() / lines}), {1}, layer.output());
    }
    std::vector<int> axes = layer.knownIntegers(1, "axes");
    if (axes.empty() && layer.params.get<bool>("noop_with_empty_axes", false))
        return planReduce(plan, reduction, reshapeOrCopy(plan, in, {in.count(), 1}), {1}, layer.output());
    for (int& axis : axes)
        axis = layer.axis(axis);
    if (std::set<int>(axes.begin(), axes.end()).size() != axes.size())
        reject("the axes " + toString(axes) + " name one axis twice");
    if (axes.empty()) {
        axes.resize(in.shape.size());
        std::iota(axes.begin(), axes.end(), 0);
    }
    planReduce(plan, reduction, in, axes, layer.output());
}

/// As a pooling, a mean of whole planes can be fused with what follows.
void lowerReduce(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.input();
    const bool hasAxes = (OCL4DNN_OPENCV_5 || layer.inputCount() == 1) && !layer.params.has(trailingReducedSizes);
    std::set<int> axes;
    if (hasAxes && in.rank() == 4 && isFloat(in.type) && layer.word("reduce", "") == "mean")
        if (const std::vector<int> given = layer.knownIntegers(1, "axes"); given.size() == 2)
            axes = {layer.axis(given[0]), layer.axis(given[1])};
    if (axes != std::set{2, 3} || layer.output().count() != in.shape[0] * in.shape[1])
        return routine<planReduceLayer, true>(graph, layer);
    Pooling pooling{Pooling::Kind::Average, in, layer.output().reshaped({in.shape[0], in.shape[1], 1, 1})};
    pooling.window.size = Window::spatial(in.shape);
    graph.add(pooling);
}

void planArgLayer(Plan& plan, const LayerView& layer) {
    const ArgSearch search{layer.word("op", "") == "max", layer.params.get<int>("select_last_index", 0) == 1};
    planArg(plan, search, layer.floatInput(), layer.axis(layer.params.get<int>("axis", 0)), layer.output());
}

void planCumulation(Plan& plan, const LayerView& layer) {
    if (!OCL4DNN_OPENCV_5 && layer.inputCount() > 1) {
        // Older releases write past the output, or past a row.
        refuseIf(!OCL4DNN_OPENCV_SINCE(10), "the variable input axis", "use OpenCV 4.10 or later");
        throw Unsupported("the axis is an input");
    }
    const std::vector<int> axis = layer.knownIntegers(1, "axis");
    const Scan scan{layer.params.type == "CumProd", layer.params.get<int>("exclusive", 0) == 1,
                    layer.params.get<int>("reverse", 0) == 1};
    planScan(plan, scan, layer.input(), layer.axis(axis.empty() ? 0 : axis[0]), layer.output());
}

int topAxis(const LayerView& layer) {
    return layer.axis(layer.params.get<int>("axis", -1));
}

Shape topShape(const LayerView& layer) {
    Shape shape = layer.input().shape;
    const std::vector<int> count = layer.knownIntegers(1, "k");
    if (count.size() != 1 || count[0] < 0 || count[0] > shape[topAxis(layer)])
        reject(cv::format("k is %s, but the axis has %d values", toString(count).c_str(), shape[topAxis(layer)]));
    shape[topAxis(layer)] = count[0];
    return shape;
}

void planTopKLayer(Plan& plan, const LayerView& layer) {
    requireEqual("the number of outputs", static_cast<int>(layer.outputs.size()), "that of values and indices", 2);
    planTopK(plan, layer.params.get<bool>("largest", true), layer.input(), topAxis(layer), layer.outputs[0],
             layer.outputs[1]);
}

/// Over `firstAxis` and all axes after it.
Normalization normalizationFrom(const LayerView& layer, Mode mode, int firstAxis) {
    if (layer.outputs.size() != 1)
        throw Unsupported("the layer has several outputs");
    Normalization problem;
    problem.mode = mode;
    problem.in = isQuantized(layer) ? int8Input(layer) : layer.floatInput();
    problem.out = layer.output();
    problem.firstAxis = firstAxis;
    problem.endAxis = problem.in.rank();
    problem.epsilon = layer.params.get<float>("epsilon", 1e-5F);
    return problem;
}

void lowerSoftmax(Graph& graph, const LayerView& layer) {
    const cv::dnn::LayerParams& params = layer.params;
    const int axis = params.has("axis") ? params.get<int>("axis") : isQuantized(layer) ? 1 : defaultSoftmaxAxis();
    const Mode mode = layer.as<cv::dnn::SoftmaxLayer>().logSoftMax ? Mode::LogSoftmax : Mode::Softmax;
    Normalization problem = normalizationFrom(layer, mode, layer.axis(axis));
    // Nobody asks for a softmax of single values, but before opset 13 this is how to ask for one of all later axes.
    const Shape& shape = problem.in.shape;
    refuseIf(layer.isOnnx() && !params.has("coerced_2d") && shape[problem.firstAxis] == 1 &&
                 elementCount(shape, problem.firstAxis, problem.endAxis) > 1,
             "an axis of size 1 without the opset",
             "load the model with ocl4dnn::readNet(), or convert it to opset 13");
    if (!params.get<bool>("coerced_2d", false))
        problem.endAxis = problem.firstAxis + 1;
    if (isQuantized(layer)) {
        problem.inScale = checkedScale(softmaxInputScale(params, layer.facts->blobs));
        problem.outScale = checkedScale(params.get<float>("scales"));
        problem.outZeroPoint = checkedZeroPoint(params.get<int>("zeropoints"));
    }
    graph.add(problem);
}

void planLrn(Plan& plan, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::LRNLayer>();
    const bool spatial = layer.word("norm_region", "") == "within_channel";
    const int radius = fields.size / 2;
    const auto size = static_cast<float>(fields.size);
    const float window = !fields.normBySize ? 1 : spatial ? size * size : size;
    const float alpha = layer.isOnnx() ? layer.params.get<float>("alpha", 1e-4F) : fields.alpha;
    const LocalResponse response{spatial ? 0 : radius, spatial ? radius : 0, alpha / window, fields.beta, fields.bias};
    for (size_t i = 0; i < layer.outputs.size(); ++i)
        planLocalResponse(plan, response, layer.floatInput(static_cast<int>(i)), layer.outputs[i]);
}

void lowerMvn(Graph& graph, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::MVNLayer>();
    Normalization problem =
        normalizationFrom(layer, fields.normVariance ? Mode::Standardize : Mode::Centre, fields.acrossChannels ? 1 : 2);
    problem.epsilon = fields.eps;
    graph.add(problem);
}

void lowerNormalize(Graph& graph, const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::NormalizeBBoxLayer>();
    const cv::dnn::LayerParams& params = layer.params;
    const bool hasOneAxis = OCL4DNN_OPENCV_5 && !params.has("start_axis") && !params.has("across_spatial");
    const int firstAxis = hasOneAxis ? params.get<int>("axis", -1) : params.get<int>("start_axis", 1);
    const int lastAxis =
        hasOneAxis ? firstAxis : params.get<int>("end_axis", params.get<bool>("across_spatial", true) ? -1 : firstAxis);
    Normalization problem = normalizationFrom(layer, Mode::UnitNorm, layer.axis(firstAxis));
    problem.endAxis = layer.axis(lastAxis) + 1;
    problem.epsilon = fields.epsilon;
    problem.power = fields.pnorm;
    problem.scale = layer.operand(1);
    graph.add(problem);
}

void lowerLayerNorm(Graph& graph, const LayerView& layer) {
    Normalization problem = normalizationFrom(layer, Mode::Standardize, layer.axis(layer.params.get<int>("axis", -1)));
    problem.scale = layer.operand(1);
    problem.shift = layer.operand(2);
    if (layer.inputCount() == 2 && layer.blobCount() == 1) {
        refuseIf(!layer.params.has("constant_scale"), "one constant and one variable among Scale and B",
                 "load the model with ocl4dnn::readNet(), or make both constants");
        if (!layer.params.get<bool>("constant_scale"))
            std::swap(problem.scale, problem.shift);
    }
    graph.add(problem);
}

void lowerGroups(Graph& graph, const LayerView& layer, int groups) {
    Normalization problem = normalizationFrom(layer, Mode::Standardize, 2);
    const Shape shape = problem.in.shape;
    if (groups < 1 || shape.at(1) % groups != 0)
        reject(cv::format("%d groups do not divide %d channels", groups, shape[1]));
    problem.in = problem.in.reshaped({shape[0], groups, problem.in.count() / shape[0] / groups});
    problem.endAxis = 3;
    problem.scale = layer.operand(1);
    problem.shift = layer.operand(2);
    problem.weightPeriod = groups;
    graph.add(problem);
}

} // namespace

const Adapter reduce = Adapter{lowerReduce}.knowing({1});
const Adapter cumulation = Adapter{routine<planCumulation>}.knowing({1});
const Adapter topK = Adapter{routine<planTopKLayer>, Adapter::SecondOutputIndexes}.knowing({1}).shapedBy(topShape);
const Adapter arg{routine<planArgLayer>, Adapter::FirstOutputIndexes};
const Adapter softmax{lowerSoftmax};
const Adapter lrn{routine<planLrn>};
const Adapter mvn{lowerMvn};
const Adapter normalize{lowerNormalize};
const Adapter layerNorm{lowerLayerNorm};
const Adapter instanceNorm{
    [](Graph& graph, const LayerView& layer) { lowerGroups(graph, layer, layer.input().shape[layer.axis(1)]); }};
const Adapter groupNorm{
    [](Graph& graph, const LayerView& layer) { lowerGroups(graph, layer, layer.params.get<int>("num_groups")); }};

} // namespace ocl4dnn::adapters
