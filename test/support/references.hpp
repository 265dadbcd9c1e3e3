// Plain FP64 definitions of the operators that several tests use.
#pragma once

#include "ocl4dnn/ops/window.hpp"
#include "test/support/arrays.hpp"

namespace ocl4dnn::test {

/// The leading axes broadcast.
Array referenceMatMul(const Array& a, const Array& b);
Array permuted(const Array& array, const std::vector<int>& order);
Array referenceSoftmax(const Array& array, int axis);
Shape broadcastShape(const std::vector<Shape>& shapes);

struct ConvolutionCase {
    /// [image][channel][one to three spatial axes]
    Shape in;
    int outputs;
    int groups = 1;
    Window window;
    Window::Triple padEnd{0, 0, 0};

    /// A square 2-D window, padded by half its size.
    static ConvolutionCase square(const Shape& in, int outputs, int size, int stride = 1, int groups = 1);
    static ConvolutionCase random();
    Shape weightShape() const;
    Shape outShape() const;
    std::string describe() const;
    Array sums(const Array& images, const Array& weights, double fill = 0) const;
};

/// The input position of one tap of an output's window, or nothing if that is padding.
std::optional<Shape> tapPosition(const Window& window, const Shape& in, Shape outIndex, int tap);

/// clamp(zeroPoint + round((sum + bias) * multiplier)), with an FP32 product and ties to even.
double referenceRequantize(double sum, double bias, double multiplier, int zeroPoint);

} // namespace ocl4dnn::test
