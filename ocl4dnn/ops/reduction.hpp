#pragma once

#include "ocl4dnn/ops/walk.hpp"

namespace ocl4dnn {

enum class Reduction { Max, Min, Mean, Sum, SumSquare, L1, L2, Product, LogSum, LogSumExp };

/// Reduces a view over `axes`. `out` holds the remaining axes in order.
void planReduce(Plan& plan, Reduction reduction, const Tensor& in, const std::vector<int>& axes, const Tensor& out);

struct ArgSearch {
    bool findsLargest = true;
    bool prefersLast = false;
};

/// Both tensors are dense.
void planArg(Plan& plan, ArgSearch search, const Tensor& in, int axis, const Tensor& out);

struct Scan {
    bool multiplies = false;
    bool isExclusive = false;
    bool isReversed = false;
};

/// Running sums or products of a dense tensor.
void planScan(Plan& plan, Scan scan, const Tensor& in, int axis, const Tensor& out);

/// As many of the largest or smallest along the axis as the outputs hold, in order. Of equal values the first wins, and
/// NaN counts as largest. All tensors are dense.
void planTopK(Plan& plan, bool findsLargest, const Tensor& in, int axis, const Tensor& values, const Tensor& indices);

/// Rescales a view by its statistics over the axes from `firstAxis` up to, but not including, `endAxis`.
struct Normalization {
    /// The MODE values of kernels/rescale_lines.cl.
    enum class Mode { Softmax, LogSoftmax, Standardize, Centre, UnitNorm };
    Mode mode = Mode::Softmax;
    Tensor in;
    Tensor out;
    int firstAxis = 0;
    int endAxis = 0;
    float epsilon = 0;
    /// Of the norm, for UnitNorm.
    float power = 2;
    /// Optional. They repeat every `weightPeriod` lines, and each serves a run of successive elements of a line.
    Tensor scale;
    Tensor shift;
    int weightPeriod = 1;
    /// For int8 tensors. The input's zero point cancels in a softmax.
    float inScale = 1;
    float outScale = 1;
    int outZeroPoint = 0;
    /// Optional, with the input's shape, and not for a softmax: what is added to the input first, and where that sum
    /// is stored too.
    Tensor addend;
    Tensor total;
};

void planNormalization(Plan& plan, const Normalization& given);

/// out = in * (bias + alpha * the sum of squares over a box) ^ -beta, for [image][channel][height][width].
struct LocalResponse {
    /// The box's reach over channels, and over rows and columns.
    int channelRadius;
    int pixelRadius;
    float alpha;
    float beta;
    float bias;
};

void planLocalResponse(Plan& plan, const LocalResponse& response, const Tensor& in, const Tensor& out);

} // namespace ocl4dnn
