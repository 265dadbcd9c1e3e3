// The adapters for layers that only OpenCV 5 has. Their parameters and inputs are those of ONNX's operators.
#pragma once

#include "layers/adapters/adapters.hpp"

namespace ocl4dnn::adapters {

// formulas.cpp
extern const Adapter clip, typedCast, bitCast, floatTest, bitShift, triangle, oneHot;

// moving.cpp
extern const Adapter transpose, onnxSlice, onnxConcat, onnxPad, centreCropPad;

// windows.cpp
extern const Adapter convolution2, convolutionInteger, causalConvolution, onnxPooling, onnxUnpooling;

// statistics.cpp
extern const Adapter batchNorm2, layerNorm2, rmsNorm, hardmax, classLoss;

// attention.cpp
extern const Adapter onnxAttention, flexAttention, linearAttention, scaledAttention, rotaryEmbedding;

// recurrence.cpp
extern const Adapter onnxRecurrence;

// resizing.cpp
extern const Adapter onnxResize;

// warping.cpp
extern const Adapter gridSample, affineGrid, roiAlign;

// quantization.cpp
extern const Adapter quantizeLinear, dequantizeLinear, dynamicQuantize, matMulInteger, matMulPacked;

// host.cpp
extern const Adapter fromShapes, fromValues, sizedByValues;

} // namespace ocl4dnn::adapters
