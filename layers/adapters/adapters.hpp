// One adapter per kind of layer. plugin/layer_table.hpp maps OpenCV's type names to them.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

// activations.cpp
extern const Adapter activation, cast;
/// Whether an Identity layer stands for an ONNX Cast that changes values.
bool castsValues(const cv::dnn::LayerParams& params);

// arithmetic.cpp
extern const Adapter batchNorm, scale, eltwise, naryEltwise;
/// A batch norm. The terms are each channel's weight, bias, mean and variance.
Expr normalizedChannels(const Tensor& in, const std::array<std::vector<double>, 4>& terms, double epsilon);

// windows.cpp
extern const Adapter convolution, convolutionInt8, deconvolution, pooling, maxUnpool;

// products.cpp
extern const Adapter innerProduct, innerProductInt8, gemm, matMul;

// einsum.cpp
extern const Adapter einsum;

// reductions.cpp
extern const Adapter reduce, arg, softmax, lrn, mvn, normalize, layerNorm, instanceNorm, groupNorm, cumulation, topK;

// views.cpp
extern const Adapter reshape, identity, split, concat, slice, crop, permute, shuffleChannel, reorg, depthToSpace,
    spaceToDepth, tile, expand;

// sampling.cpp
extern const Adapter padding, gather, gatherElements, gatherNd, scatter, scatterNd;

// resize.cpp
extern const Adapter resize;

// sequences.cpp
extern const Adapter attention, lstm, gru;

// detection.cpp
extern const Adapter constant, priorBox, region, boxSelection, accum, hostOnly, random;

// quantized.cpp
extern const Adapter quantize, dequantize, requantize, activationInt8, batchNormInt8;

} // namespace ocl4dnn::adapters
