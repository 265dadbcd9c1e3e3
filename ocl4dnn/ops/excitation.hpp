#pragma once

#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/matmul.hpp"

namespace ocl4dnn {

/// The gates of squeeze-and-excite: two products of the means of each image's channels.
struct Excitation {
    /// [image][channel][...]
    Tensor in;
    /// Matrices with a row for each image. Only the weights, the epilogues and the second's output have memory.
    MatMul first;
    MatMul second;

    int hidden() const { return first.b.shape[1]; }
    bool hasKernels() const;
};

/// The host side of kernels/squeeze_part.cl, for a kernel with so many work-groups for each image, and what follows it.
class Squeeze {
public:
    Squeeze(Plan& plan, const Excitation& excitation, int groupsPerImage);

    void define(Program& program) const { program.define("HIDDEN_TYPE", weights_.type); }
    void bind(Launch& launch) const { launch.in(weights_).out(parts_).value(excitation_.hidden()); }
    void planExcite() const;

private:
    Plan& plan_;
    const Excitation& excitation_;
    Tensor weights_;
    Tensor parts_;
};

void planExcitation(Plan& plan, const Excitation& excitation);

} // namespace ocl4dnn
