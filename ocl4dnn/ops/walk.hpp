#pragma once

#include "ocl4dnn/kernels/params.h"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

Divisor divisor(int value);

/// The host side of kernels/walk.cl: one iteration space over several tensors of the same shape.
struct Walk {
    struct Axis {
        int size;
        std::vector<int> strides;
    };
    /// Innermost first, and never empty.
    std::vector<Axis> axes;

    /// Drops axes of size 1 and merges those that every tensor steps through evenly.
    explicit Walk(const std::vector<Tensor>& tensors);

    int count() const;
    /// The RANK to compile for. Only a few are used, so that layers share programs.
    int paddedRank() const;
    void define(Program& program) const;
    void bind(Launch& launch) const;
};

} // namespace ocl4dnn
