// ONNX's quantization. Kernels compute in int8, so uint8 steps and zero points are shifted by 128 around them.
#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"

namespace ocl4dnn::adapters {
namespace {

/// A scale or a zero point, for the whole input, for each index of an axis or for blocks of those.
Expr stepTerm(Graph& graph, const LayerView& layer, int input, float shift = 0) {
    const Tensor term = layer.optionalInput(input);
    if (!term)
        return shift;
    if (term.count() == 1 && term.isConstant())
        return static_cast<float>(term.hostValues()[0]) + shift;
    const Tensor& x = layer.input();
    const int axis = term.count() == 1 ? 0 : layer.axis(layer.params.get<int>("axis", 1));
    const int block = term.count() == 1 ? 0 : layer.params.get<int>("block_size", 0);
    std::vector<int> blocks(block > 0 ? x.shape[axis] : 0);
    for (size_t i = 0; i < blocks.size(); ++i)
        blocks[i] = static_cast<int>(i) / block;
    const Tensor spread = block > 0 ? gathered(graph, term, axis, blocks) : alongAxis(term, x, axis);
    return shift == 0 ? Expr(spread) : call("add", {spread, shift});
}

float signedShift(Type type) {
    return type == Type::U8 ? -128 : 0;
}

Tensor asSigned(Graph& graph, const Tensor& steps) {
    return steps.type == Type::U8 ? computed(graph, Type::I8, call("to_signed", {steps})) : steps;
}

/// The zero point is that of int8.
void assignBytes(Graph& graph, const Tensor& out, const Tensor& x, const Expr& scale, const Expr& zeroPoint) {
    const Expr steps = call("quantize", {x, scale, zeroPoint});
    graph.assign(out, out.type == Type::U8 ? call("to_unsigned", {computed(graph, Type::I8, steps)}) : steps);
}

void lowerQuantizeLinear(Graph& graph, const LayerView& layer) {
    // TensorProto.DataType. OpenCV keeps these in bytes.
    enum { Uint4 = 21, Int4 = 22 };
    const int target = layer.params.get<int>("output_onnx_dtype", 0);
    const Tensor& out = layer.output();
    const Expr scale = stepTerm(graph, layer, 1);
    if (isFloat(out.type) || sizeOf(out.type) > 2 || target > Int4)
        throw Unsupported("the kernel quantizes to integers of 4 to 16 bits");
    const int width = target == Uint4 || target == Int4 ? 4 : 8 * sizeOf(out.type);
    if (width == 8)
        return assignBytes(graph, out, layer.input(), scale, stepTerm(graph, layer, 2, signedShift(out.type)));
    const int least = out.type == Type::I8 || out.type == Type::I16 ? -(1 << (width - 1)) : 0;
    const Expr steps = call("add", {call("round", {call("div", {layer.input(), scale})}), stepTerm(graph, layer, 2)});
    graph.assign(out, call("clip", {steps, static_cast<float>(least), static_cast<float>(least + (1 << width) - 1)}));
}

void lowerDequantizeLinear(Graph& graph, const LayerView& layer) {
    const Tensor& steps = layer.input();
    graph.assign(layer.output(), call("dequantize", {asSigned(graph, steps), stepTerm(graph, layer, 1),
                                                     stepTerm(graph, layer, 2, signedShift(steps.type))}));
}

void lowerDynamicQuantize(Graph& graph, const LayerView& layer) {
    const Tensor x = layer.floatInput().reshaped({layer.input().count()});
    const Expr least = call("min", {reduced(graph, Reduction::Min, x, {0}), 0.0F});
    const Expr range = call("sub", {call("max", {reduced(graph, Reduction::Max, x, {0}), 0.0F}), least});
    const Tensor& scale = layer.outputs.at(1);
    const Tensor& zeroPoint = layer.outputs.at(2);
    graph.assign(scale, call("where", {range, call("div", {range, 255.0F}), 1.0F}));
    graph.assign(zeroPoint,
                 call("round", {call("clip", {call("div", {call("sub", {0.0F, least}), scale}), 0.0F, 255.0F})}));
    assignBytes(graph, layer.output().reshaped(x.shape), x, scale, call("to_signed", {zeroPoint}));
}

/// (a - za)(b - zb) = ab - za * sum(b - zb) - zb * sum(a), all in int32.
void lowerMatMulInteger(Graph& graph, const LayerView& layer) {
    const int depth = layer.input().size(-1);
    if (!layer.params.get<bool>("int32_output", false) || layer.input(0).rank() < 2 || layer.input(1).rank() < 2 ||
        depth >= 1 << 17)
        throw Unsupported("only MatMulInteger of matrices with fewer than 2^17 terms has a kernel");
    const Tensor a = asSigned(graph, layer.input(0));
    const Tensor b = asSigned(graph, layer.input(1));
    const Tensor product = graph.addValue(layer.output().shape, Type::I32);
    graph.add(MatMul{a, b, product});
    const auto zeroPoint = [&](int operand) -> std::optional<Expr> {
        const float shift = signedShift(layer.input(operand).type);
        Tensor given = layer.optionalInput(operand + 2);
        const std::vector<double> values = given && given.isConstant() ? given.hostValues() : std::vector<double>(1);
        if ((!given || given.isConstant()) &&
            std::all_of(values.begin(), values.end(), [&](double value) { return value == -shift; }))
            return std::nullopt;
        if (given && operand == 0 && given.rank() == 1)
            given = given.reshaped({given.count(), 1});
        return given ? call("add", {given, shift}) : Expr(shift);
    };
    const auto sums = [&](const Tensor& steps, int axis) {
        return reduced(graph, Reduction::Sum, computed(graph, Type::I32, steps), {steps.rank() + axis});
    };
    const std::optional<Expr> leftZero = zeroPoint(0);
    const std::optional<Expr> rightZero = zeroPoint(1);
    Expr result = rightZero ? call("sub", {product, call("mul", {*rightZero, sums(a, -1)})}) : Expr(product);
    if (leftZero) {
        const Expr columns =
            call("sub", {sums(b, -2), call("mul", {rightZero.value_or(0.0F), static_cast<float>(depth)})});
        result = call("sub", {result, call("mul", {*leftZero, columns})});
    }
    graph.assign(layer.output(), result);
}

/// MatMulNBits's weights as [column][term]. Each block has one scale, and its zero in the middle of the range.
cv::Mat unpackedWeights(const LayerView& layer) {
    const cv::dnn::LayerParams& params = layer.params;
    const int width = params.get<int>("bits", 4);
    const int block = params.get<int>("block_size");
    if (width < 1 || 8 % width != 0 || block < 1)
        throw Unsupported("the values do not fill bytes");
    cv::Mat_<float> weights(params.get<int>("N"), params.get<int>("K"));
    const int64_t blocks = divideUp(weights.cols, block);
    const cv::Mat& packed = layer.facts->blobs.at(0);
    const cv::Mat& scales = layer.facts->blobs.at(1);
    requireEqual("the number of scales", static_cast<int64_t>(scales.total()), "that of blocks", weights.rows * blocks);
    requireEqual("the weights' size", static_cast<int64_t>(packed.total() * packed.elemSize()), "that of their blocks",
                 weights.rows * blocks * block * width / 8);
    for (int column = 0; column < weights.rows; ++column) {
        for (int term = 0; term < weights.cols; ++term) {
            const int64_t bit = (column * blocks * block + term) * width;
            const int step = (packed.data[bit / 8] >> bit % 8 & ((1 << width) - 1)) - (1 << (width - 1));
            weights(column, term) = static_cast<float>(step) * scales.ptr<float>()[column * blocks + term / block];
        }
    }
    return std::move(weights);
}

void lowerMatMulPacked(Graph& graph, const LayerView& layer) {
    const Tensor& weights = layer.facts->constant(0, [&] { return unpackedWeights(layer); });
    const int rows = layer.floatInput().count() / weights.shape[1];
    graph.add(MatMul{layer.input().reshaped({rows, weights.shape[1]}), weights.transposed(),
                     layer.output().reshaped({rows, weights.shape[0]})});
}

} // namespace

const Adapter quantizeLinear{lowerQuantizeLinear};
const Adapter dequantizeLinear{lowerDequantizeLinear};
const Adapter dynamicQuantize{lowerDynamicQuantize};
const Adapter matMulInteger{lowerMatMulInteger};
const Adapter matMulPacked{lowerMatMulPacked};

} // namespace ocl4dnn::adapters
