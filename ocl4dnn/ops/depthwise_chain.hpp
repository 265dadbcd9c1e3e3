#pragma once

#include "ocl4dnn/ops/convolution.hpp"
#include "ocl4dnn/ops/excitation.hpp"

namespace ocl4dnn {

/// A convolution, and a depthwise one in the same kernel. What passes between the two has no memory.
struct DepthwiseChain {
    Convolution first;
    Convolution depthwise;
    /// Of the result, which the kernel then squeezes too. Only the shape of its `in` counts.
    std::optional<Excitation> excitation;

    bool hasKernel() const;
    /// Whether the one kernel is estimated to be faster than the two.
    bool pays(const Device& device, const Settings& settings) const;
};

void planDepthwiseChain(Plan& plan, const DepthwiseChain& chain);

} // namespace ocl4dnn
