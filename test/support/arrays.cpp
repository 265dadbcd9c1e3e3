#include "test/support/arrays.hpp"

#include <cmath>

namespace ocl4dnn::test {

Array Array::fromMat(const cv::Mat& mat) {
    Array array(shapeOf(mat));
    cv::Mat view(mat.dims, mat.size.p, CV_64F, array.values.data());
    mat.convertTo(view, CV_64F);
    return array;
}

Array Array::generate(const Shape& sizes, const std::function<double(const Shape&)>& element) {
    Array array(sizes);
    Shape index(sizes.size());
    for (double& value : array.values) {
        value = element(index);
        for (size_t axis = sizes.size(); axis-- > 0 && ++index[axis] == sizes[axis];)
            index[axis] = 0;
    }
    return array;
}

double Array::operator()(const Shape& index) const {
    size_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
        position = position * shape[axis] + (shape[axis] == 1 ? 0 : index[axis + index.size() - shape.size()]);
    return values.at(position);
}

Array Array::reshaped(const Shape& sizes) const {
    Array result = *this;
    result.shape = sizes;
    return result;
}

cv::Mat Array::toMat(Type type) const {
    cv::Mat result;
    cv::Mat(values, false).convertTo(result, isFloat(type) ? CV_32F : depthOf(type));
    result.convertTo(result, depthOf(type));
    return shape.size() > 1 ? result.reshape(1, shape) : result;
}

cv::RNG& rng() {
    thread_local cv::RNG generator;
    return generator;
}

void seedRandom(uint64_t seed) {
    rng() = cv::RNG(seed * 0x9E3779B97F4A7C15 + 1);
}

int pick(int least, int most) {
    return rng().uniform(least, most + 1);
}

Array randomArray(const Shape& shape, Type type, double least, double most) {
    Array array(shape);
    for (double& value : array.values) {
        if (type == Type::I8)
            value = pick(0, 7) == 0 ? 255 * pick(0, 1) - 128 : pick(-128, 127);
        else
            value = rng().uniform(least, most);
    }
    return Array(array.toMat(type)).reshaped(shape);
}

cv::Mat randomMat(const Shape& shape, double least, double most) {
    return randomArray(shape, Type::F32, least, most).toMat();
}

double relativeError(const Array& actual, const Array& expected) {
    if (actual.values.size() != expected.values.size())
        return INFINITY;
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < actual.values.size(); ++i) {
        const double got = actual.values[i];
        const double wanted = expected.values[i];
        if (std::isfinite(got) && std::isfinite(wanted)) {
            error += (got - wanted) * (got - wanted);
            size += wanted * wanted;
        } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
            return INFINITY;
        }
    }
    return error == 0 ? 0 : std::sqrt(error / size);
}

testing::AssertionResult isClose(const Array& actual, const Array& expected, double tolerance) {
    const double error = relativeError(actual, expected);
    if (error <= tolerance)
        return testing::AssertionSuccess();
    auto failure = testing::AssertionFailure() << "relative error " << error << " is above " << tolerance << " for "
                                               << toString(actual.shape) << " against " << toString(expected.shape);
    for (size_t i = 0; i < std::min(actual.values.size(), expected.values.size()); ++i)
        if (relativeError(Array({1}, actual.values[i]), Array({1}, expected.values[i])) > 10 * tolerance)
            return failure << "; element " << i << " is " << actual.values[i] << ", not " << expected.values[i];
    return failure;
}

testing::AssertionResult isClose(const cv::Mat& actual, const cv::Mat& expected, double tolerance) {
    return isClose(Array(actual), Array(expected), tolerance);
}

testing::AssertionResult throwsWith(const std::function<void()>& action, const std::vector<std::string>& parts) {
    try {
        action();
    } catch (const cv::Exception& error) {
        for (const std::string& part : parts)
            if (error.err.find(part) == std::string::npos)
                return testing::AssertionFailure() << '"' << part << "\" is missing from: " << error.err;
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

int settingOr(const char* variable, int fallback) {
    const char* value = std::getenv(variable);
    return value != nullptr ? std::stoi(value) : fallback;
}

} // namespace ocl4dnn::test
