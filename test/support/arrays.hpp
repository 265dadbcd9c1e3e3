// FP64 arrays for references, and the comparisons that all tests share.
#pragma once

#include "ocl4dnn/runtime/tensor.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace ocl4dnn::test {

constexpr double fp32Tolerance = 1e-5;
/// One rounding of the result to a half, and of the weights where they are packed.
constexpr double fp16Tolerance = 1e-3;

inline double toleranceFor(Type type) {
    return type == Type::F32 ? fp32Tolerance : type == Type::F16 ? fp16Tolerance : 0;
}

struct Array {
    Shape shape;
    std::vector<double> values;

    Array() = default;
    explicit Array(const Shape& sizes, double value = 0) : shape(sizes), values(elementCount(sizes), value) {}
    /// A template, so that a braced shape is never taken for a cv::Mat.
    template <class Mat, class = std::enable_if_t<std::is_convertible_v<Mat, cv::Mat>>>
    explicit Array(const Mat& mat) : Array(fromMat(mat)) {}
    static Array fromMat(const cv::Mat& mat);
    static Array generate(const Shape& sizes, const std::function<double(const Shape& index)>& element);

    /// Broadcasts: the index may have more axes, and any coordinate where the size is 1.
    double operator()(const Shape& index) const;
    Array reshaped(const Shape& sizes) const;
    cv::Mat toMat(Type type = Type::F32) const;
    Tensor constant(Type type = Type::F32) const { return Tensor::constant(toMat(type)).reshaped(shape); }
};

/// Seeded from the running test's name.
cv::RNG& rng();
void seedRandom(uint64_t seed);
int pick(int least, int most);
template <class Value>
Value oneOf(const std::vector<Value>& values) {
    return values[pick(0, static_cast<int>(values.size()) - 1)];
}

/// Exactly representable in the type. An eighth of int8 values are -128 or 127.
Array randomArray(const Shape& shape, Type type = Type::F32, double least = -1, double most = 1);
cv::Mat randomMat(const Shape& shape, double least = -1, double most = 1);

/// Relative L2 error over the finite values. Infinite unless NaN and infinities are in the same places.
double relativeError(const Array& actual, const Array& expected);
testing::AssertionResult isClose(const Array& actual, const Array& expected, double tolerance);
testing::AssertionResult isClose(const cv::Mat& actual, const cv::Mat& expected, double tolerance);

/// Passes if the action throws a cv::Exception whose message holds all the parts.
testing::AssertionResult throwsWith(const std::function<void()>& action, const std::vector<std::string>& parts);

/// An environment variable's number.
int settingOr(const char* variable, int fallback);

} // namespace ocl4dnn::test
