#include "test/support/references.hpp"

#include <cmath>

namespace ocl4dnn::test {

Shape broadcastShape(const std::vector<Shape>& shapes) {
    Shape result;
    for (const Shape& shape : shapes) {
        if (shape.size() > result.size())
            result.insert(result.begin(), shape.size() - result.size(), 1);
        std::transform(shape.rbegin(), shape.rend(), result.rbegin(), result.rbegin(),
                       [](int a, int b) { return std::max(a, b); });
    }
    return result;
}

Array permuted(const Array& array, const std::vector<int>& order) {
    Shape from(order.size());
    std::transform(order.begin(), order.end(), from.begin(), [&](int axis) { return array.shape[axis]; });
    return Array::generate(Shape(from), [&](const Shape& i) {
        for (size_t axis = 0; axis < order.size(); ++axis)
            from[order[axis]] = i[axis];
        return array(from);
    });
}

Array referenceSoftmax(const Array& array, int axis) {
    return Array::generate(array.shape, [&](Shape i) {
        const double own = array(i);
        double total = 0;
        for (i[axis] = 0; i[axis] < array.shape[axis] && own != -INFINITY; ++i[axis])
            total += std::exp(array(i) - own);
        return own == -INFINITY ? 0 : 1 / total;
    });
}

Array referenceMatMul(const Array& a, const Array& b) {
    const int m = a.shape.end()[-2];
    const int k = a.shape.back();
    const int n = b.shape.back();
    const auto starts = [](const Shape& shape) {
        Array numbers(Shape(shape.begin(), shape.end() - 2));
        for (size_t i = 0; i < numbers.values.size(); ++i)
            numbers.values[i] = static_cast<double>(i) * shape.end()[-2] * shape.back();
        return numbers;
    };
    const Array aStarts = starts(a.shape);
    const Array bStarts = starts(b.shape);
    Shape shape = broadcastShape({aStarts.shape, bStarts.shape});
    shape.insert(shape.end(), {m, n});
    return Array::generate(shape, [&](const Shape& index) {
        const Shape batch(index.begin(), index.end() - 2);
        const double* row = &a.values[static_cast<size_t>(aStarts(batch)) + static_cast<size_t>(index.end()[-2]) * k];
        const double* column = &b.values[static_cast<size_t>(bStarts(batch)) + index.back()];
        double sum = 0;
        for (ptrdiff_t i = 0; i < k; ++i)
            sum += row[i] * column[i * n];
        return sum;
    });
}

ConvolutionCase ConvolutionCase::square(const Shape& in, int outputs, int size, int stride, int groups) {
    const Window::Triple pad{0, size / 2, size / 2};
    return {in, outputs, groups, {{1, size, size}, {1, stride, stride}, {1, 1, 1}, pad}, pad};
}

ConvolutionCase ConvolutionCase::random() {
    const int groups = oneOf<int>({1, 1, 2, 3});
    const int axes = oneOf<int>({1, 2, 2, 2, 3});
    ConvolutionCase problem{{pick(1, 3), groups * oneOf<int>({1, 2, 5, 16, 19, 32})}, groups * pick(1, 37), groups, {}};
    const bool pointwise = pick(0, 3) == 0;
    for (int axis = 3 - axes; axis < 3; ++axis) {
        Window& window = problem.window;
        window.size[axis] = pointwise ? 1 : pick(1, 3);
        window.stride[axis] = pick(1, pointwise ? 2 : 3);
        window.dilation[axis] = pick(1, 2);
        window.pad[axis] = pointwise ? 0 : pick(0, 2);
        problem.padEnd[axis] = pointwise ? 0 : pick(0, 2);
        problem.in.push_back(static_cast<int>(window.extent(axis, 1)) + pick(0, axes == 1 ? 90 : axes == 2 ? 12 : 4));
    }
    return problem;
}

Shape ConvolutionCase::weightShape() const {
    Shape shape{outputs, in[1] / groups};
    shape.insert(shape.end(), window.size.end() - (static_cast<int>(in.size()) - 2), window.size.end());
    return shape;
}

Shape ConvolutionCase::outShape() const {
    Shape shape{in[0], outputs};
    for (int axis = 5 - static_cast<int>(in.size()); axis < 3; ++axis) {
        const int room = Window::spatial(in)[axis] + window.pad[axis] + padEnd[axis];
        shape.push_back((room - static_cast<int>(window.extent(axis, 1))) / window.stride[axis] + 1);
    }
    return shape;
}

std::string ConvolutionCase::describe() const {
    const auto list = [](const Window::Triple& values) { return toString({values.begin(), values.end()}); };
    return toString(in) + " * " + toString(weightShape()) + " stride " + list(window.stride) + " dilation " +
           list(window.dilation) + " pad " + list(window.pad) + list(padEnd);
}

std::optional<Shape> tapPosition(const Window& window, const Shape& in, Shape outIndex, int tap) {
    for (size_t dim = in.size(); dim-- > 2;) {
        const size_t axis = dim + 3 - in.size();
        outIndex[dim] =
            outIndex[dim] * window.stride[axis] - window.pad[axis] + tap % window.size[axis] * window.dilation[axis];
        tap /= window.size[axis];
        if (outIndex[dim] < 0 || outIndex[dim] >= in[dim])
            return std::nullopt;
    }
    return outIndex;
}

Array ConvolutionCase::sums(const Array& images, const Array& weights, double fill) const {
    const int channels = in[1] / groups;
    return Array::generate(outShape(), [&](const Shape& index) {
        double sum = 0;
        for (int tap = 0; tap < window.taps(); ++tap) {
            std::optional<Shape> position = tapPosition(window, in, index, tap);
            for (int c = 0; c < channels; ++c) {
                if (position)
                    (*position)[1] = index[1] / (outputs / groups) * channels + c;
                sum += (position ? images(*position) : fill) *
                       weights.values[(index[1] * channels + c) * window.taps() + tap];
            }
        }
        return sum;
    });
}

double referenceRequantize(double sum, double bias, double multiplier, int zeroPoint) {
    const float scaled = static_cast<float>(sum + bias) * static_cast<float>(multiplier);
    return std::clamp(zeroPoint + std::nearbyint(double{scaled}), -128.0, 127.0);
}

} // namespace ocl4dnn::test
