#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"

#include <numeric>

namespace ocl4dnn::adapters {
namespace {

std::vector<int> axesFrom(int first, int end) {
    std::vector<int> axes(end - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

void lowerBatchNorm2(Graph& graph, const LayerView& layer) {
    const Tensor& x = layer.floatInput();
    refuseIf(layer.params.get<bool>("training_mode", false) || layer.outputs.size() > 1, "training_mode=1",
             "export the model for inference");
    const auto epsilon = layer.params.get<float>("epsilon", 1e-5F);
    const auto isConstant = [](const Tensor& term) { return term && term.isConstant(); };
    if (std::all_of(layer.inputs.begin() + 1, layer.inputs.end(), isConstant))
        return graph.assign(
            layer.output(),
            normalizedChannels(x, {layer.known(1), layer.known(2), layer.known(3), layer.known(4)}, epsilon));
    const auto term = [&](int input) { return alongAxis(layer.floatInput(input), x, 1); };
    const Expr factor = call("div", {term(1), call("sqrt", {call("add", {term(4), epsilon})})});
    graph.assign(layer.output(), call("add", {call("mul", {call("sub", {x, term(3)}), factor}), term(2)}));
}

void lowerLayerNorm2(Graph& graph, const LayerView& layer) {
    layerNorm.lower(graph, {layer.facts, layer.inputs, {layer.output()}});
    if (layer.outputs.size() == 1)
        return;
    const Tensor& x = layer.input();
    const std::vector<int> axes = axesFrom(layer.axis(layer.params.get<int>("axis", -1)), x.rank());
    const Tensor mean = reduced(graph, Reduction::Mean, x, axes);
    graph.assign(layer.outputs[1], mean);
    if (layer.outputs.size() == 2)
        return;
    const Tensor squares = computed(graph, Type::F32, call("pow", {call("sub", {x, mean}), 2.0F}));
    const Expr variance =
        call("add", {reduced(graph, Reduction::Mean, squares, axes), layer.params.get<float>("epsilon", 1e-5F)});
    graph.assign(layer.outputs[2], call("reciprocal", {call("sqrt", {variance})}));
}

/// The root of the mean square is the norm over the root of the length.
void lowerRmsNorm(Graph& graph, const LayerView& layer) {
    if (layer.outputs.size() != 1)
        throw Unsupported("the layer has several outputs");
    Normalization problem;
    problem.mode = Normalization::Mode::UnitNorm;
    problem.in = layer.floatInput();
    problem.out = layer.output();
    problem.firstAxis = layer.axis(layer.params.get<int>("axis", -1));
    problem.endAxis = problem.in.rank();
    const Shape line(problem.in.shape.begin() + problem.firstAxis, problem.in.shape.end());
    const auto length = static_cast<float>(elementCount(line));
    problem.epsilon = layer.params.get<float>("epsilon", 1e-5F) * length;
    const Tensor& scale = layer.floatInput(1);
    if (scale.count() >
        elementCount(scale.shape, std::max(scale.rank() - static_cast<int>(line.size()), 0), scale.rank()))
        throw Unsupported("the scale differs from line to line");
    problem.scale = computed(graph, Type::F32, call("mul", {scale.broadcast(line), std::sqrt(length)}));
    graph.add(problem);
}

void lowerHardmax(Graph& graph, const LayerView& layer) {
    const Tensor& given = layer.floatInput();
    const bool isCoerced = layer.params.get<bool>("coerced_2d", false);
    const int axis = layer.axis(layer.params.get<int>("axis", -1));
    const int outer = elementCount(given.shape, 0, axis);
    const int inner = isCoerced ? 1 : elementCount(given.shape, axis + 1, given.rank());
    const Tensor x = given.reshaped({outer, given.count() / outer / inner, inner});
    const Tensor best = graph.addValue({outer, 1, inner}, Type::I32);
    const auto plan = [](Plan& target, const auto& inputs, const auto& outputs) {
        planArg(target, {}, inputs[0], 1, outputs[0]);
    };
    graph.add(Routine{"ArgMax", {x}, {best}, plan});
    graph.assign(layer.output().reshaped(x.shape), call("equal", {best, countingAlong(x, 1)}));
}

void lowerClassLoss(Graph& graph, const LayerView& layer) {
    if (layer.params.has("label_smoothing") || layer.params.has("soft_label") || layer.floatInput().rank() < 2)
        throw Unsupported("only plain labels of a batch have a kernel");
    const Shape& given = layer.input().shape;
    const Shape shape{given[0], given[1], elementCount(given, 2, layer.input().rank())};
    Tensor scores = layer.input().reshaped(shape);
    if (layer.params.type == "SoftmaxCrossEntropyLoss") {
        const Tensor logarithms =
            layer.outputs.size() > 1 ? layer.outputs[1].reshaped(shape) : graph.addValue(shape, Type::F32);
        graph.add(Normalization{Normalization::Mode::LogSoftmax, scores, logarithms, 1, 2});
        scores = logarithms;
    }
    const Tensor labels = layer.input(1).reshaped({shape[0], 1, shape[2]});
    Expr counts = 1.0F;
    if (layer.params.has("ignore_index"))
        counts = computed(graph, Type::Bool,
                          call("not_equal", {labels, static_cast<float>(layer.params.get<int>("ignore_index"))}));
    const Tensor classes = computed(graph, Type::I32, call("where", {counts, labels, 0.0F}));
    const Tensor perClass = layer.optionalInput(2);
    const Expr weight = perClass ? Expr(gathered(graph, perClass.reshaped({1, shape[1], 1}), 1, classes)) : Expr(1.0F);
    const Expr weighted = call("mul", {call("sub", {0.0F, gathered(graph, scores, 1, classes)}), weight});
    const Tensor losses = computed(graph, Type::F32, call("where", {counts, weighted, 0.0F}));
    const std::string reduction = layer.word("reduction", "mean");
    if (reduction == "none")
        return graph.assign(layer.output().reshaped(losses.shape), losses);
    Expr total = reduced(graph, Reduction::Sum, losses, {0, 1, 2});
    if (reduction == "mean") {
        const Tensor weights = graph.addValue(losses.shape, Type::F32);
        graph.assign(weights, call("where", {counts, weight, 0.0F}));
        total = call("div", {total, reduced(graph, Reduction::Sum, weights, {0, 1, 2})});
    }
    graph.assign(layer.output(), total);
}

} // namespace

const Adapter batchNorm2{lowerBatchNorm2};
const Adapter layerNorm2{lowerLayerNorm2};
const Adapter rmsNorm{lowerRmsNorm};
const Adapter hardmax{lowerHardmax};
const Adapter classLoss{lowerClassLoss};

} // namespace ocl4dnn::adapters
