// FP64 definitions of the unary functions, for the operator and the layer tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace ocl4dnn::test {

struct UnaryFunction {
    /// OpenCV's layer type, with its default parameters.
    const char* type;
    std::function<double(double)> value;
    double least = -6;
    double most = 6;
};

inline std::vector<UnaryFunction> unaryFunctions() {
    using X = double;
    const auto softplus = [](X x) { return std::log1p(std::exp(x)); };
    return {
        {"AbsVal", [](X x) { return std::abs(x); }},
        {"Acos", [](X x) { return std::acos(x); }, -1, 1},
        {"Acosh", [](X x) { return std::acosh(x); }, 1, 6},
        {"Asin", [](X x) { return std::asin(x); }, -1, 1},
        {"Asinh", [](X x) { return std::asinh(x); }},
        {"Atan", [](X x) { return std::atan(x); }},
        {"Atanh", [](X x) { return std::atanh(x); }, -0.9, 0.9},
        {"BNLL", softplus, -100, 100},
        {"Ceil", [](X x) { return std::ceil(x); }},
        {"Celu", [](X x) { return x > 0 ? x : std::expm1(x); }},
        {"Cos", [](X x) { return std::cos(x); }},
        {"Cosh", [](X x) { return std::cosh(x); }},
        {"ELU", [](X x) { return x > 0 ? x : std::expm1(x); }},
        {"Erf", [](X x) { return std::erf(x); }},
        {"Exp", [](X x) { return std::exp(x); }},
        {"Floor", [](X x) { return std::floor(x); }},
        {"Gelu", [](X x) { return x / 2 * (1 + std::erf(x / std::sqrt(2))); }},
        {"GeluApproximation",
         [](X x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }},
        {"HardSigmoid", [](X x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); }},
        {"HardSwish", [](X x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
        {"Log", [](X x) { return std::log(x); }, 0.01, 6},
        {"Mish", [=](X x) { return x * std::tanh(softplus(x)); }, -100, 100},
        {"Not", [](X x) { return std::floor(1 - x); }},
        {"Power", [](X x) { return x; }},
        {"Reciprocal", [](X x) { return 1 / x; }, 0.1, 6},
        {"ReLU", [](X x) { return x < 0 ? 0 : x; }},
        {"ReLU6", [](X x) { return std::clamp(x, 0.0, 6.0); }, -9, 9},
        {"Round", [](X x) { return std::nearbyint(x); }},
        {"Selu", [](X x) { return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x)); }},
        {"Shrink", [](X x) { return std::abs(x) > 0.5 ? x : 0; }},
        {"Sigmoid", [](X x) { return 1 / (1 + std::exp(-x)); }, -100, 100},
        {"Sign", [](X x) { return x > 0   ? 1
                                  : x < 0 ? -1
                                          : x; }},
        {"Sin", [](X x) { return std::sin(x); }},
        {"Sinh", [](X x) { return std::sinh(x); }},
        {"Softplus", softplus, -100, 100},
        {"Softsign", [](X x) { return x / (1 + std::abs(x)); }},
        {"Sqrt", [](X x) { return std::sqrt(x); }, 0, 6},
        {"Swish", [](X x) { return x / (1 + std::exp(-x)); }, -100, 100},
        {"Tan", [](X x) { return std::tan(x); }, -1.5, 1.5},
        {"TanH", [](X x) { return std::tanh(x); }},
        {"ThresholdedRelu", [](X x) { return x > 1 ? x : 0; }},
    };
}

} // namespace ocl4dnn::test
