#include "layers/opencv5/adapters/narrow_types.hpp"

namespace ocl4dnn::adapters {
namespace {

enum Element { Half = 10, Bfloat16 = 16, E4M3 = 17, E4M3Z = 18, E5M2 = 19, E5M2Z = 20, E2M1 = 23 };

struct FloatFormat {
    float digits;
    float leastExponent;
    float largest;
};

float biasOf(Type type) {
    return type == Type::E4M3 ? 7 : 8;
}

} // namespace

Expr decoded(const Tensor& tensor) {
    return tensor.type >= Type::E4M3 ? call("from_e4m3", {tensor, biasOf(tensor.type)}) : tensor;
}

std::optional<Expr> narrowed(const Expr& value, int element, bool saturates, const Tensor& out) {
    if (element == Half)
        return call("to_half", {value});
    if (element == Bfloat16)
        return call("narrow", {value, 7.0F, -126.0F});
    if (element < Bfloat16 && out.type < Type::E4M3)
        return std::nullopt;
    const std::map<int, FloatFormat> formats{{E4M3, {3, -6, 448}},
                                             {E4M3Z, {3, -7, 240}},
                                             {E5M2, {2, -14, 57344}},
                                             {E5M2Z, {2, -15, 57344}},
                                             {E2M1, {1, 0, 6}}};
    if (formats.count(element) == 0)
        throw Unsupported("no kernel rounds to ONNX's element type " + std::to_string(element));
    const FloatFormat& format = formats.at(element);
    Expr result = call("narrow", {value, format.digits, format.leastExponent});
    if (saturates || element == E2M1)
        result = call("clip", {result, -format.largest, format.largest});
    else
        result = call("mul", {result, call("where", {call("greater", {call("abs", {result}), format.largest}),
                                                     element == E5M2 ? INFINITY : NAN, 1.0F})});
    // This format has no NaN.
    if (element == E2M1)
        result = call("where", {call("is_nan", {value}), -0.0F, result});
    return out.type >= Type::E4M3 ? call("to_e4m3", {result, biasOf(out.type)}) : result;
}

} // namespace ocl4dnn::adapters
