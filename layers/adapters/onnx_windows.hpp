// Windows as ONNX specifies them, where OpenCV's fields say something else.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

/// Each sets the window from the attributes, and refuses if OpenCV's output shape does not follow from it.
void followOnnx(const LayerView& layer, Pooling& pooling);
void followOnnx(const LayerView& layer, Convolution& convolution);

/// ONNX counts a maximum's position in the whole tensor, and the kernels count it in its plane. This is the difference.
Tensor planeStarts(const Shape& images);

} // namespace ocl4dnn::adapters
