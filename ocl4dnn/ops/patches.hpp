#pragma once

#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

/// How a product's pixels are cut into tiles when a 2-D window slides over them in the same kernel.
/// See kernels/patches.cl. Pairs are ordered height, width.
struct Patches {
    using Pair = std::array<int, 2>;
    struct Cut {
        /// Of one patch.
        Pair outputs;
        Pair extent;
        /// Patches in an image.
        Pair counts;

        int count() const { return counts[0] * counts[1]; }
    };

    Window window;
    Pair inSize;
    Pair outSize;

    /// Into the fewest patches of at most so many pixels. Empty if not even one window fits.
    std::optional<Cut> cut(int pixels) const;
    PatchParams params(const Cut& cut, int tapStride) const;
};

} // namespace ocl4dnn
