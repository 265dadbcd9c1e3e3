// Windows as ONNX specifies them, where OpenCV's fields say something else.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

struct OnnxWindow {
    Window window;
    Window::Triple padEnd{};
    /// With the input's channels.
    Shape output;
};

/// From the attributes alone. `size` has one value for each spatial axis.
OnnxWindow onnxWindow(const LayerView& layer, const Shape& size, bool isTransposed = false);

/// Each sets the window from the attributes, and refuses if OpenCV's output shape does not follow from it.
void followOnnx(const LayerView& layer, Pooling& pooling);
void followOnnx(const LayerView& layer, Convolution& convolution);

/// ONNX counts a maximum's position in the whole tensor, and the kernels count it in its plane. This is the difference.
Tensor planeStarts(const Shape& images);

} // namespace ocl4dnn::adapters
