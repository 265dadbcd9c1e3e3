// One adapter per kind of layer. plugin/registry.cpp maps OpenCV's type names to them.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

// activations.cpp
extern const Adapter activation, cast;
/// Whether an Identity layer stands for an ONNX Cast that changes values.
bool castsValues(const cv::dnn::LayerParams& params);

// arithmetic.cpp
extern const Adapter batchNorm, scale, eltwise, naryEltwise;

// windows.cpp
extern const Adapter convolution, convolutionInt8, deconvolution, pooling, maxUnpool;

// products.cpp
extern const Adapter innerProduct, innerProductInt8, gemm, matMul;

// reductions.cpp
extern const Adapter reduce, arg, softmax, lrn, mvn, normalize, layerNorm, instanceNorm, groupNorm;

// views.cpp
extern const Adapter reshape, identity, split, concat, slice, crop, permute, shuffleChannel, reorg, depthToSpace,
    spaceToDepth, tile, expand;

// sampling.cpp
extern const Adapter padding, gather, gatherElements;

// resize.cpp
extern const Adapter resize;

// sequences.cpp
extern const Adapter attention, lstm, gru, cumSum;

// detection.cpp
extern const Adapter constant, priorBox, region, boxSelection, hostOnly;

// quantized.cpp
extern const Adapter quantize, dequantize, requantize, activationInt8, batchNormInt8;

} // namespace ocl4dnn::adapters
