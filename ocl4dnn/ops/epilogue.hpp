#pragma once

#include "ocl4dnn/kernels/params.h"
#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// clamp(zeroPoint + round((sum + bias) * multiplier)), with one int32 bias and one float multiplier per channel.
Expr requantizedSum(const cv::Mat& bias, const cv::Mat& multipliers, int zeroPoint);

/// The host side of kernels/epilogue.cl: the part of a formula that fits between a sum and its store.
class Epilogue {
public:
    /// Throws Unsupported when the formula does not have that form.
    Epilogue(const Expr& formula, const Tensor& out, int channelAxis);

    /// Empty, or a view with the output's shape. Operators rearrange it as they do the output.
    Tensor addend;

    /// Also stores `formula`, whose Sum is the result, into a dense tensor like the output at offset 0.
    /// Throws Unsupported if it has operands other than numbers.
    void addBranch(const Expr& formula, const Tensor& out);

    bool sumsInt8() const { return int8_; }
    /// Rejects int8 weights, one row per channel, whose sum could leave int32 for some input.
    /// Where only adding the bias could, that addition is done in 64 bits.
    void guardAgainstOverflow(const Tensor& weights);
    void define(Program& program) const;
    /// The addend must be [batch][batch][image][row][pixel] by now.
    void bind(Launch& launch) const;

private:
    struct Terms {
        double scale = 1;
        double bias = 0;
        double firstArgument = 1;
    };

    void absorb(const Expr& formula);
    bool absorbInt8(const Expr& call, size_t sumIndex);
    bool absorbArithmetic(const Expr& call, size_t sumIndex);
    bool absorbActivation(const Expr& call);
    bool takeAddend(const Expr& operand, float scale);
    /// Empty unless the operand is a constant that varies along the channels at most.
    std::vector<double> perChannel(const Expr& operand) const;

    Shape shape_;
    Type outType_;
    int outOffset_;
    int channelAxis_;
    bool int8_ = false;
    bool wideBias_ = false;
    bool activated_ = false;
    std::string activation_ = "op_rectify(x, a, b, c)";
    std::vector<Terms> terms_;
    EpilogueParams params_{};
    Tensor packedTerms_;
    Tensor table_;
    Tensor branch_;
    std::string branchFormula_;
};

} // namespace ocl4dnn
