#include "layers/adapters/adapters.hpp"
#include "layers/adapters/parts.hpp"
#include "layers/adapters/quantization.hpp"

#include <cmath>
#include <set>

namespace ocl4dnn::adapters {
namespace {

Expr fold(const std::string& function, std::vector<Expr> operands) {
    Expr result = std::move(operands.at(0));
    for (size_t i = 1; i < operands.size(); ++i)
        result = call(function, {std::move(result), std::move(operands[i])});
    return result;
}

Expr expressBatchNorm(const LayerView& layer) {
    const auto& norm = layer.as<cv::dnn::BatchNormLayer>();
    refuseIf(layer.params.get<bool>("training_mode", false), "training_mode=1", "export the model for inference");
    std::vector<double> mean = layer.blob(0).hostValues();
    const auto perChannel = [&](bool present, int blob, double fallback) {
        return present ? layer.blob(blob).hostValues() : std::vector(mean.size(), fallback);
    };
    std::vector<double> variance = perChannel(true, 1, 0);
    const std::vector<double> weight = perChannel(norm.hasWeights, norm.hasBias ? -2 : -1, 1);
    const std::vector<double> bias = perChannel(norm.hasBias, -1, 0);
    // Caffe stores sums, and their count as a third blob.
    double share = 1;
    if (!norm.hasWeights && !norm.hasBias && layer.blobCount() > 2 &&
        layer.params.get<bool>("use_global_stats", true)) {
        const double count = layer.blob(2).hostValues()[0];
        share = count == 0 ? 0 : 1 / count;
    }
    for (std::vector<double>* sums : {&mean, &variance})
        std::transform(sums->begin(), sums->end(), sums->begin(), [&](double sum) { return sum * share; });
    return normalizedChannels(layer.input(), {weight, bias, mean, variance}, norm.epsilon);
}

/// In OpenCV 4 a vector that the net is given arrives as a column, and only the model tells the two apart.
/// `vectors` has a bit for each input that is one. The operands get the output's shape.
std::vector<Tensor> broadcastOperands(const LayerView& layer, int vectors) {
    std::vector<Tensor> operands = layer.inputs;
    Shape specified;
    for (Tensor& operand : operands) {
        if (vectors % 2 == 1 && isColumn(operand))
            operand = operand.reshaped({operand.count()});
        vectors /= 2;
        specified = broadcastShape(specified, operand.shape);
    }
    const Tensor& out = layer.output();
    const auto isWhole = [&](const Tensor& operand) { return operand.count() == 1 || operand.count() == out.count(); };
    // Otherwise the shapes differ only in axes of size 1.
    if (elementCount(specified) != out.count() || !std::all_of(operands.begin(), operands.end(), isWhole))
        requireShape(out, specified, "this broadcast", "give both operands the same shape");
    for (Tensor& operand : operands)
        operand = operand.count() == out.count() ? operand.reshaped(out.shape) : operand.broadcast(out.shape);
    return operands;
}

/// OpenCV 4.6 makes a Scale layer of a sum or a comparison of two variables, and lines them up from the channels on.
Tensor broadcastSecondInput(const LayerView& layer) {
    const Shape& shape = layer.input().shape;
    const Tensor& second = layer.input(1);
    const bool fitsAsVector = isColumn(second) && second.count() > 1 && second.count() == shape.back();
    refuseIf(!layer.params.has("vector_inputs") && fitsAsVector && broadcastShape(shape, second.shape) == shape,
             "an operand that may be a column or a vector", "load the model with ocl4dnn::readNet()");
    return broadcastOperands(layer, layer.params.get<int>("vector_inputs", fitsAsVector ? 2 : 0))[1];
}

/// Shapes a Scale layer's operand to the run of axes, from `axis` on, that has as many elements.
Tensor spanningAxes(const Tensor& operand, const Tensor& in, int axis) {
    if (operand.count() == 1)
        return operand.reshaped({1});
    Shape shape(in.rank() - axis, 1);
    for (int end = axis; end < in.rank() && elementCount(shape) < operand.count(); ++end)
        shape[end - axis] = in.shape[end];
    if (elementCount(shape) != operand.count())
        reject(cv::format("%d weights match no axes of %s from axis %d on; if this is a QLinearAdd or QLinearMul, load "
                          "the model with ocl4dnn::readNet(), or quantize it in the QDQ form",
                          operand.count(), toString(in.shape).c_str(), axis));
    return operand.reshaped(shape);
}

/// Scale, Shift and Compare, and their int8 forms.
Expr expressScale(const LayerView& layer) {
    const auto& fields = layer.as<cv::dnn::ScaleLayer>();
    const Tensor& in = layer.inputs[0];
    const auto real = [&](const Expr& value, int input) {
        if (!isQuantized(layer))
            return value;
        return dequantized(value, layer.params.get("input_scales").get<float>(input),
                           layer.params.get("input_zeropoints").get<int>(input));
    };
    const auto operand = [&](int blob) -> Expr {
        if (layer.isOnnx() && !isQuantized(layer) && layer.blobCount() == 0 &&
            (fields.hasBias || layer.params.type == "Compare"))
            return broadcastSecondInput(layer);
        if (layer.blobCount() == 0 && layer.inputCount() > 1 && layer.inputs[1].shape == in.shape)
            return real(layer.input(1), 1);
        const Tensor values = layer.blobCount() > 0 ? layer.blob(blob) : layer.input(1);
        if (layer.params.has("operand_shape"))
            return values.reshaped(layer.integers("operand_shape"));
        if (layer.isOnnx() && isQuantized(layer) && layer.blobCount() == 0)
            return real(values, 1);
        const Expr spanned = spanningAxes(values, in, values.count() == 1 ? 0 : layer.axis(fields.axis));
        return layer.blobCount() > 0 ? spanned : real(spanned, 1);
    };
    Expr result = real(layer.input(), 0);
    if (layer.params.type == "Compare") {
        std::vector<Expr> operands{result, operand(-1)};
        if (layer.params.get<bool>("constant_first", false))
            std::swap(operands[0], operands[1]);
        return Expr(fields.mode == "equal" || fields.mode == "greater" ? fields.mode : "less", std::move(operands));
    }
    if (!fields.hasBias || layer.blobCount() == 2)
        result = call("mul", {result, operand(0)});
    if (fields.hasBias)
        result = call("add", {result, operand(-1)});
    return isQuantized(layer) ? quantizedOutput(layer, result) : result;
}

/// Combines those inputs of an Eltwise layer that are present, by their index.
Expr combineEltwise(const LayerView& layer, const std::map<int, Expr>& values) {
    const std::string operation = layer.word("operation", "sum");
    const bool quantized = isQuantized(layer) && operation != "max";
    std::vector<float> weights = layer.reals("coeff");
    weights.resize(layer.inputs.size(), 1);
    const float offset = layer.params.get<float>("offset", 0);
    if (quantized) {
        checkedScale(layer.params.get<float>("scales"));
        checkedZeroPoint(layer.params.get<int>("zeropoints"));
        if (!cv::checkRange(weights) || !std::isfinite(offset))
            reject("a coefficient or the offset is not finite");
    }
    if (quantized && operation == "sum" && values.size() == 2 && layer.inputCount() == 2)
        return call("add_int8", {values.at(0), values.at(1), weights[0], weights[1], offset});
    std::vector<Expr> operands;
    for (const auto& [index, value] : values) {
        if (quantized && operation == "prod")
            operands.push_back(
                dequantized(value, weights[index], layer.params.get("input_zeropoints").get<int>(index)));
        else
            operands.push_back(weights[index] == 1 ? value : call("mul", {value, weights[index]}));
    }
    Expr result = fold(operation == "sum" ? "add" : operation == "prod" ? "mul" : operation, std::move(operands));
    return quantized ? call("to_int8", {call("add", {result, offset})}) : result;
}

/// Eltwise lines its inputs up from the first axis, not from the last.
Tensor withRank(const Tensor& input, int rank) {
    Shape shape = input.shape;
    shape.resize(std::max(rank, input.rank()), 1);
    return input.reshaped(shape);
}

/// Inputs may have fewer channels than the output. Each range of channels combines the inputs that reach it.
void lowerEltwise(Graph& graph, const LayerView& given) {
    const Tensor& out = given.output();
    if (out.rank() < 2)
        throw Unsupported("the output has no channel axis");
    // Of a QLinearAdd or QLinearMul, the importer lists a constant's scale second, but leaves the inputs' order.
    LayerView layer = given;
    if (layer.isOnnx() && isQuantized(layer) && layer.inputCount() == 2 &&
        layer.params.get<bool>("constant_first", layer.input(0).isConstant()))
        std::swap(layer.inputs[0], layer.inputs[1]);
    std::set<int> ends;
    for (int i = 0; i < layer.inputCount(); ++i)
        ends.insert(std::min(withRank(layer.input(i), 2).shape[1], out.shape[1]));
    int first = 0;
    for (const int end : ends) {
        std::map<int, Expr> values;
        for (int i = 0; i < layer.inputCount(); ++i)
            if (const Tensor input = withRank(layer.input(i), out.rank()); input.shape[1] >= end)
                values[i] = input.sliced(1, first, end - first);
        graph.assign(out.sliced(1, first, end - first), combineEltwise(layer, values));
        first = end;
    }
    // Inputs that are all broadcast along the channels, or all narrower, would leave some unwritten.
    requireEqual("the widest input's channel count", first, "the output's", out.shape[1]);
}

Expr expressNary(const LayerView& layer) {
    std::string operation = layer.word("operation", "sum");
    const int vectors = layer.params.get<int>("vector_inputs", 0);
    const std::vector<Tensor> shaped = vectors != 0 ? broadcastOperands(layer, vectors) : std::vector<Tensor>();
    std::vector<Expr> values;
    values.reserve(layer.inputs.size());
    for (int i = 0; i < layer.inputCount(); ++i)
        values.push_back(vectors != 0 ? shaped[i] : layer.input(i));
    if (operation == "max" || operation == "min")
        return fold(operation, std::move(values));
    if (operation == "mean")
        return call("div", {fold("add", std::move(values)), static_cast<float>(layer.inputCount())});
    if (operation == "sum") {
        // OpenCV's "sum" saturates where its "add" wraps.
        const Expr sum = fold("add", std::move(values));
        return layer.output().type == Type::U8 ? call("min", {sum, 255.0F}) : sum;
    }
    requireEqual("the number of inputs", layer.inputCount(), "that of operands", operation == "where" ? 3 : 2);
    if (operation == "bitshift")
        operation = layer.word("direction", "left") == "right" ? "shift_right" : "shift_left";
    if (operation == "prelu" && isFloat(layer.output().type))
        return call("rectify", {values[0], values[1], -INFINITY, INFINITY});
    if (operation == "mod" && OCL4DNN_OPENCV_5 && isFloat(layer.output().type))
        operation = "floored_mod";
    if (const std::string prefix = "bitwise_"; operation.rfind(prefix, 0) == 0)
        operation.erase(0, prefix.size());
    static const auto* known = new std::set<std::string>{
        "add",         "and",         "div",   "equal", "fmod",      "greater",    "greaterorequal",
        "less",        "lessorequal", "mod",   "mul",   "or",        "pow",        "shift_left",
        "shift_right", "sub",         "where", "xor",   "not_equal", "floored_mod"};
    if (known->count(operation) == 0)
        throw Unsupported("no kernel has the operation " + operation);
    Expr result(operation, std::move(values));
    if (layer.params.has("truncates") && isFloat(layer.output().type))
        return call("truncate", {result});
    return result;
}

} // namespace

Expr normalizedChannels(const Tensor& in, const std::array<std::vector<double>, 4>& terms, double epsilon) {
    const auto& [weight, bias, mean, variance] = terms;
    for (const std::vector<double>& term : terms)
        requireEqual("a blob's size", static_cast<int>(term.size()), "the mean's", static_cast<int>(mean.size()));
    cv::Mat_<float> factors(1, static_cast<int>(mean.size()));
    cv::Mat_<float> offsets(factors.size());
    for (int c = 0; c < factors.cols; ++c) {
        const double factor = weight[c] / std::sqrt(variance[c] + epsilon);
        factors(c) = static_cast<float>(factor);
        offsets(c) = static_cast<float>(bias[c] - factor * mean[c]);
    }
    const auto along = [&](const cv::Mat& values) { return alongAxis(Tensor::constant(values), in, 1); };
    return call("add", {call("mul", {in, along(factors)}), along(offsets)});
}

const Adapter batchNorm{formula<expressBatchNorm>};
const Adapter scale{formula<expressScale>};
const Adapter eltwise{lowerEltwise};
const Adapter naryEltwise{formula<expressNary>};

} // namespace ocl4dnn::adapters
