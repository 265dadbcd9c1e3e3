#include "layers/adapters/adapters.hpp"
#include "layers/adapters/quantization.hpp"

namespace ocl4dnn::adapters {
namespace {

Tensor asOperand(const LayerView& layer, const Tensor& matrices, const char* transposeKey) {
    if (!isFloat(matrices.type) || matrices.rank() < 2)
        throw Unsupported("an operand is not a matrix of floats");
    return layer.params.get<bool>(transposeKey, false) ? matrices.transposed() : matrices;
}

/// Every axis before the layer's is a row, and all from it on are summed over.
void lowerFullyConnected(Graph& graph, const LayerView& layer, const Tensor& in, const Expr& own) {
    const int axis = layer.axis(layer.as<cv::dnn::InnerProductLayer>().axis);
    const int rows = elementCount(in.shape, 0, axis);
    const int columns = layer.output().size(-1);
    const Tensor weights = layer.blob(0);
    requireEqual("the weights' row count", weights.shape[0], "the number of outputs", columns);
    graph.add(MatMul{in.reshaped({rows, in.count() / rows}),
                     weights.reshaped({columns, weights.count() / columns}).transposed(),
                     layer.output().reshaped({rows, columns}), own});
}

void lowerInnerProduct(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.floatInput();
    const Tensor& out = layer.output();
    if (layer.blobCount() == 0)
        return graph.add(
            MatMul{asOperand(layer, in, "transA"), asOperand(layer, layer.input(1), "transB"), out, Expr::sum()});
    if (!isFloat(layer.blob(0).type))
        reject(cv::format("the weights are %s, but the layer takes floats", nameOf(layer.blob(0).type)));
    // Before 4.9, ONNX's Gemm becomes this layer, with its attributes.
    const auto scaled = [&](const Expr& term, const char* factor) {
        return layer.isOnnx() && layer.params.has(factor) ? call("mul", {term, layer.params.get<float>(factor)}) : term;
    };
    refuseIf(layer.isOnnx() && layer.params.get<bool>("transA", false), "transA=1", "use OpenCV 4.10 or later");
    Expr own = scaled(Expr::sum(), "alpha");
    if (layer.params.get<bool>("bias_term", true))
        own = call("add", {own, scaled(alongAxis(layer.blob(1), out, out.rank() - 1), "beta")});
    if (!layer.params.get<bool>("is_matmul", false))
        return lowerFullyConnected(graph, layer, in, own);
    // The weights are a stack of [N][K] matrices that the input's matrices use in turn.
    const int n = out.size(-1);
    const int k = in.size(-1);
    const int stack = std::max(1, layer.blob(0).count() / n / k);
    const int m = in.size(std::max(-2, -in.rank()));
    const int turns = in.count() / m / k / stack;
    graph.add(MatMul{in.reshaped({turns, stack, m, k}), layer.blob(0).reshaped({stack, n, k}).transposed(),
                     out.reshaped({turns, stack, m, n}), own});
}

void lowerInnerProductInt8(Graph& graph, const LayerView& layer) {
    lowerFullyConnected(graph, layer, int8Input(layer), requantizedOutput(layer, layer.output().rank() - 1));
}

/// alpha * sum + beta * C
Expr scaledWithBias(const LayerView& layer, Tensor bias) {
    const float alpha = layer.params.get<float>("alpha", 1);
    const float beta = layer.params.get<float>("beta", 1);
    Expr own = alpha == 1 ? Expr::sum() : call("mul", {Expr::sum(), alpha});
    if (!bias || beta == 0)
        return own;
    // A cv::Mat holds a vector as a column, so the importer says which it is.
    const int rank = layer.params.get<int>("real_ndims_C", -1);
    const Tensor& out = layer.output();
    if (rank == 0)
        requireEqual("the bias's size", bias.count(), "that of a scalar", 1);
    if (rank > bias.rank() || (rank == 1 && bias.count() != bias.shape[0] && bias.count() != bias.size(-1)))
        reject(cv::format("real_ndims_C is %d, but the bias has shape %s", rank, toString(bias.shape).c_str()));
    if (rank == 1 || (rank < 0 && bias.shape == Shape{out.size(-1), 1} && out.size(-2) != out.size(-1)))
        bias = bias.reshaped({bias.count()});
    return call("add", {own, beta == 1 ? Expr(bias) : call("mul", {bias, beta})});
}

void lowerGemm(Graph& graph, const LayerView& layer) {
    const cv::dnn::LayerParams& params = layer.params;
    const Tensor a = asOperand(layer, layer.input(), "transA");
    const Tensor b = asOperand(layer, params.get<bool>("constB", false) ? layer.blob(0) : layer.input(1), "transB");
    Tensor bias;
    if (params.get<bool>("have_bias", OCL4DNN_OPENCV_5 && layer.inputCount() > 2))
        bias = params.get<bool>("constC", false) ? layer.blob(-1) : layer.input(layer.inputCount() - 1);
    refuseIf(OCL4DNN_OPENCV_5 && layer.isOnnx() && a.rank() > 2, "an A of more than two axes", "use a MatMul");
    // The output has the leading axes of A folded into its rows.
    Shape shape = a.shape;
    shape.back() = b.size(-1);
    Expr epilogue = scaledWithBias(layer, bias);
    Expr::forEach(epilogue, Expr::Kind::Input,
                  [&](Expr& leaf) { leaf.tensor = leaf.tensor.broadcast(layer.output().shape).reshaped(shape); });
    graph.add(MatMul{a, b, layer.output().reshaped(shape), epilogue});
}

void lowerMatMul(Graph& graph, const LayerView& layer) {
    const Tensor b = layer.blobCount() > 0 ? layer.blob(0) : layer.input(1);
    Tensor bias;
    if (layer.inputCount() + layer.blobCount() > 2)
        bias = layer.blobCount() > 1 ? layer.blob(-1) : layer.input(layer.inputCount() - 1);
    // ONNX takes a vector for a row on the left and for a column on the right, and drops that axis from the result.
    const Tensor& a = layer.input();
    const bool isRow = OCL4DNN_OPENCV_5 && a.rank() == 1;
    const bool isColumn = OCL4DNN_OPENCV_5 && b.rank() == 1;
    const Tensor left = asOperand(layer, isRow ? a.reshaped({1, a.count()}) : a, "transA");
    const Tensor right = asOperand(layer, isColumn ? b.reshaped({b.count(), 1}) : b, "transB");
    Shape shape = layer.output().shape;
    if (isRow || isColumn) {
        shape = (isRow ? right : left).shape;
        shape.end()[isRow ? -2 : -1] = 1;
        bias = bias ? bias.broadcast(layer.output().shape).reshaped(shape) : bias;
    }
    graph.add(MatMul{left, right, layer.output().reshaped(shape), scaledWithBias(layer, bias)});
}

} // namespace

const Adapter innerProduct{lowerInnerProduct, Adapter::PacksWeights};
const Adapter innerProductInt8{lowerInnerProductInt8, Adapter::PacksWeights, nullptr, checkInt8Blobs};
const Adapter gemm{lowerGemm, Adapter::PacksWeights};
const Adapter matMul{lowerMatMul, Adapter::PacksWeights};

} // namespace ocl4dnn::adapters
