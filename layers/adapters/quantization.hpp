// Checked access to the parameters that int8 layers share.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

float checkedScale(float scale);
int checkedZeroPoint(int zeroPoint);

/// Whether the layer's type is one of OpenCV's int8 forms.
bool isQuantized(const LayerView& layer);
const Tensor& int8Input(const LayerView& layer);
Expr dequantized(Expr value, float scale, int zeroPoint);
/// With the scale and zero point of the layer's output.
Expr quantizedOutput(const LayerView& layer, Expr value);

/// Of a convolution or a fully connected layer: int8 weights, then a bias and a multiplier for each output.
void checkInt8Blobs(const cv::dnn::Layer& layer);
Expr requantizedOutput(const LayerView& layer, int channelAxis);

} // namespace ocl4dnn::adapters
