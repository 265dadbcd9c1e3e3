#pragma once

#include "ocl4dnn/ops/product.hpp"
#include "ocl4dnn/ops/tiles.hpp"

namespace ocl4dnn {

struct ProductKernel {
    Tile tile;
    /// The length of the sum, in the tile's units of k.
    int depth;
    /// Work-groups share one sum, this much of it each, where the output alone would leave the device idle.
    int depthPerSplit;

    int splits() const { return divideUp(depth, depthPerSplit); }
};

/// Ranks the kernels that the device and the settings allow by their estimated time, and lets the plan choose.
ProductKernel chooseProductKernel(Plan& plan, const Product& product, const Epilogue& epilogue);

/// Of the best float kernel, in nanoseconds.
double estimateProductTime(const Plan& plan, const Product& product);

/// Everything that can change which kernel is fastest. Tuning results are stored under it.
std::string describeProduct(const Plan& plan, const Product& product, const Epilogue& epilogue);

/// Values per 16-byte chunk.
inline int chunkLength(Family family) {
    return family == Family::Half ? 8 : 16;
}

/// Few channels would leave most of each chunk empty, so a row of the window's taps is packed as further channels.
/// That may at most double the packed image.
inline int foldedTaps(const Product& product, Family family) {
    const int taps = product.window.size[2];
    const int length = chunkLength(family);
    const bool folds = readsChunks(family) && product.channels() <= length / 2 &&
                       divideUp(product.channels() * taps, 2 * length) <= product.window.stride[2];
    return folds ? taps : 1;
}

} // namespace ocl4dnn
