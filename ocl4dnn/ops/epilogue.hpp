#pragma once

#include "ocl4dnn/ops/formula.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// clamp(zeroPoint + round((sum + bias) * multiplier)). The int32 bias and the multipliers broadcast to the output.
Expr requantizedSum(const Tensor& bias, const Tensor& multipliers, int zeroPoint);

/// The host side of kernels/epilogue.cl: a formula between a sum and its store.
class Epilogue {
public:
    /// Throws Unsupported when the formula has more operands than a kernel takes.
    Epilogue(Expr formula, const Shape& shape, int channelAxis, bool sumsInt8 = false);

    /// Whether a formula is so small that the constructor takes it, whatever its constants are.
    static bool surelyTakes(const Expr& formula);

    /// Views with the output's shape, which operators rearrange as they do the output. The first may be empty.
    std::vector<Tensor> operands;

    /// Rejects int8 weights, one row per channel, whose sum could leave int32 for some input.
    /// Where only adding the bias could, that addition is done in 64 bits.
    void guardAgainstOverflow(const Tensor& weights);
    /// The output as the kernel must see it. An I32 one gets int8 sums as they are: a float would round them.
    Tensor deliverTo(Tensor out);
    void define(Program& program) const;
    /// The operands must be [batch][batch][image][pixel][channel] by now.
    void bind(Launch& launch) const;

    /// Each channel's factor and bias, or nothing if the formula does more than that.
    std::vector<cv::Vec2f> asAffine() const;
    /// Whether kernels/inner.cl can do the same, for a result that stays inside a kernel.
    bool fitsInside() const;
    void defineInner(Program& program) const { program.define("INNER", text_); }
    void bindInner(Launch& launch) const;

private:
    struct Terms {
        double scale = 1;
        double bias = 0;
        double integerBias = 0;
    };

    /// Takes over the operation that every use of the Sum begins with, if it is one of the fixed ones.
    bool absorbInnermost(Expr& formula);
    bool absorbConstant(const std::string& function, const Expr& operand);
    bool takeAddend(const Expr& operand, float scale);
    /// Empty unless the operand is a constant that varies along the channels at most.
    std::vector<double> perChannel(const Expr& operand) const;
    Tensor packedTerms() const;

    Shape shape_;
    int channelAxis_;
    bool int8_;
    bool wideBias_ = false;
    bool givesSums_ = false;
    bool isScaled_ = false;
    bool isAffine_ = false;
    std::vector<Terms> terms_;
    EpilogueParams params_{};
    size_t scalarCount_ = 0;
    std::string text_;
    Tensor table_;
};

} // namespace ocl4dnn
