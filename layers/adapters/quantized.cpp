#include "layers/adapters/adapters.hpp"
#include "layers/adapters/quantization.hpp"
#include "ocl4dnn/ops/epilogue.hpp"

#include <cmath>

namespace ocl4dnn::adapters {

float checkedScale(float scale) {
    if (scale == 0 || !std::isfinite(scale))
        reject(cv::format("the scale is %g, but must be finite and not zero", scale));
    return scale;
}

int checkedZeroPoint(int zeroPoint) {
    if (zeroPoint < -128 || zeroPoint > 127)
        reject(cv::format("the zero point is %d, but must be from -128 to 127", zeroPoint));
    return zeroPoint;
}

bool isQuantized(const LayerView& layer) {
    return layer.params.type.find("Int8") != std::string::npos;
}

const Tensor& int8Input(const LayerView& layer) {
    if (layer.input().type != Type::I8)
        reject(cv::format("the input's type is %s, but the layer takes i8", nameOf(layer.input().type)));
    return layer.input();
}

Expr dequantized(Expr value, float scale, int zeroPoint) {
    return call("dequantize", {std::move(value), checkedScale(scale), static_cast<float>(checkedZeroPoint(zeroPoint))});
}

Expr quantizedOutput(const LayerView& layer, Expr value) {
    return call("quantize", {std::move(value), checkedScale(layer.params.get<float>("scales")),
                             static_cast<float>(checkedZeroPoint(layer.params.get<int>("zeropoints")))});
}

void checkInt8Blobs(const cv::dnn::Layer& layer) {
    const std::vector<cv::Mat>& blobs = layer.blobs;
    requireEqual("the number of blobs", static_cast<int>(blobs.size()), "that of weights, bias and multipliers", 3);
    const int outputs = blobs[0].empty() ? 0 : blobs[0].size[0];
    requireEqual("the number of biases", static_cast<int>(blobs[1].total()), "the number of outputs", outputs);
    requireEqual("the number of multipliers", static_cast<int>(blobs[2].total()), "the number of outputs", outputs);
}

Expr requantizedOutput(const LayerView& layer, int channelAxis) {
    checkInt8Blobs(*layer.facts->layer);
    const std::vector<cv::Mat>& blobs = layer.facts->blobs;
    CV_CheckTypeEQ(blobs[0].type(), CV_8SC1, "int8 weights");
    CV_CheckTypeEQ(blobs[1].type(), CV_32SC1, "int32 bias");
    CV_CheckTypeEQ(blobs[2].type(), CV_32FC1, "float multipliers");
    if (!cv::checkRange(blobs[2]))
        reject("a multiplier is not finite");
    checkedScale(layer.params.get<float>("input_scale", 1));
    checkedScale(layer.params.get<float>("scales", 1));
    checkedZeroPoint(layer.params.get<int>("input_zeropoint", 0));
    const auto perChannel = [&](int blob) { return alongAxis(layer.blob(blob), layer.output(), channelAxis); };
    // These are QGemm's.
    refuseIf(layer.params.get<bool>("transA", false), "transA=1", "transpose the input with a node of its own");
    const Tensor multipliers =
        alongAxis(Tensor::constant(blobs[2] * layer.params.get<float>("alpha", 1)), layer.output(), channelAxis);
    return requantizedSum(perChannel(1), multipliers, checkedZeroPoint(layer.params.get<int>("zeropoints")));
}

namespace {

/// Quantize or Dequantize, per tensor or along one axis, as ONNX specifies them.
Expr convert(const LayerView& layer, const char* function) {
    if (layer.inputCount() != 1 || layer.params.get<int>("block_size", 0) != 0)
        throw Unsupported("scales that are inputs or come in blocks are not covered");
    // OpenCV 4.6 finds them only by the names that ONNX Runtime's quantizer gives.
    refuseIf(layer.isOnnx() && layer.inputCount() == 1 && !layer.params.has("scales"), "the scale and the zero point",
             "use OpenCV 4.10 or later");
    std::vector<float> scales = layer.params.has("scales") ? layer.reals("scales") : std::vector{1.0F};
    std::vector<int> zeroPoints = layer.integers("zeropoints");
    const bool perAxis = layer.params.get<bool>("is1D", false) && scales.size() > 1;
    if (perAxis && zeroPoints.size() > 1)
        requireEqual("the number of zero points", static_cast<int>(zeroPoints.size()), "that of scales",
                     static_cast<int>(scales.size()));
    scales.resize(perAxis ? scales.size() : 1);
    zeroPoints.resize(scales.size(), zeroPoints.empty() ? 0 : zeroPoints[0]);
    std::vector<float> offsets;
    for (size_t i = 0; i < scales.size(); ++i) {
        checkedScale(scales[i]);
        offsets.push_back(static_cast<float>(checkedZeroPoint(zeroPoints[i])));
    }
    const auto operand = [&](const std::vector<float>& values) -> Expr {
        if (!perAxis)
            return values[0];
        return alongAxis(Tensor::constant(cv::Mat(values, true)), layer.inputs[0],
                         layer.axis(layer.params.get<int>("axis", 1)));
    };
    return call(function, {layer.input(), operand(scales), operand(offsets)});
}

Expr expressQuantize(const LayerView& layer) {
    return convert(layer, "quantize");
}

Expr expressDequantize(const LayerView& layer) {
    return convert(layer, "dequantize");
}

Expr expressRequantize(const LayerView& layer) {
    const Expr scaled = call("mul", {layer.input(), checkedScale(layer.params.get<float>("scale", 1))});
    return call("to_int8", {call("add", {scaled, layer.params.get<float>("shift", 0)})});
}

Expr expressTable(const LayerView& layer) {
    // OpenCV leaves the table out where the clamp to int8 does all the work.
    if (layer.blobCount() == 0)
        return layer.input();
    const Tensor table = layer.blob(0);
    requireEqual("the table's size", table.count(), "the number of int8 values", 256);
    if (table.type != Type::I8 || layer.inputs[0].type != Type::I8)
        reject(cv::format("the table is %s and the input %s, but both must be i8", nameOf(table.type),
                          nameOf(layer.inputs[0].type)));
    return call("lookup", {layer.input(), Expr::table(table)});
}

Expr expressBatchNormInt8(const LayerView& layer) {
    const Expr real =
        dequantized(layer.input(), layer.params.get<float>("input_scale"), layer.params.get<int>("input_zeropoint"));
    const Expr scaled = call("mul", {real, alongAxis(layer.blob(0), layer.inputs[0], 1)});
    return quantizedOutput(layer, call("add", {scaled, alongAxis(layer.blob(1), layer.inputs[0], 1)}));
}

} // namespace

const Adapter quantize{formula<expressQuantize>};
const Adapter dequantize{formula<expressDequantize>};
const Adapter requantize{formula<expressRequantize>};
const Adapter activationInt8{formula<expressTable>};
const Adapter batchNormInt8{formula<expressBatchNormInt8>};

} // namespace ocl4dnn::adapters
