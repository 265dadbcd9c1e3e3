#include "ocl4dnn/ops/epilogue.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

namespace ocl4dnn {
namespace {

int bitsOf(double value) {
    Cv32suf word{};
    word.f = static_cast<float>(value);
    return word.i;
}

/// The formula as OpenCL C over `x`.
std::string writeBranch(const Expr& formula) {
    if (formula.kind == Expr::Kind::Sum)
        return "(x)";
    if (formula.kind == Expr::Kind::Number)
        return cv::format("as_float(0x%xu)", static_cast<unsigned>(bitsOf(formula.number)));
    if (formula.kind != Expr::Kind::Call)
        throw Unsupported("a branch has no place for a tensor");
    std::string arguments;
    for (const Expr& argument : formula.arguments)
        arguments += (arguments.empty() ? "" : ", ") + writeBranch(argument);
    return "op_" + formula.function + "(" + arguments + ")";
}

} // namespace

Expr requantizedSum(const cv::Mat& bias, const cv::Mat& multipliers, int zeroPoint) {
    return call("requantize",
                {Expr::sum(), Tensor::constant(bias), Tensor::constant(multipliers), static_cast<float>(zeroPoint)});
}

Epilogue::Epilogue(const Expr& formula, const Tensor& out, int channelAxis)
    : shape_(out.shape), outType_(out.type), outOffset_(out.offset),
      channelAxis_(channelAxis < 0 ? channelAxis + out.rank() : channelAxis), terms_(shape_[channelAxis_]) {
    params_.second_argument = -INFINITY;
    params_.third_argument = INFINITY;
    if (formula.count(Expr::Kind::Sum) != 1)
        throw Unsupported("an epilogue uses its sum once");
    absorb(formula);

    cv::Mat_<int> words(static_cast<int>(terms_.size()), 4, 0);
    for (int channel = 0; channel < words.rows; ++channel) {
        const Terms& terms = terms_[channel];
        words(channel, 0) = bitsOf(terms.scale);
        words(channel, 1) = int8_ ? static_cast<int>(terms.bias) : bitsOf(terms.bias);
        words(channel, 2) = bitsOf(terms.firstArgument);
    }
    packedTerms_ = Tensor::constant(words);
}

void Epilogue::absorb(const Expr& formula) {
    if (formula.kind == Expr::Kind::Sum)
        return;
    size_t sumIndex = 0;
    while (formula.arguments[sumIndex].count(Expr::Kind::Sum) == 0)
        ++sumIndex;
    absorb(formula.arguments[sumIndex]);
    const bool fits =
        !activated_ && (int8_ || formula.function == "requantize"
                            ? absorbInt8(formula, sumIndex)
                            : absorbArithmetic(formula, sumIndex) || (sumIndex == 0 && absorbActivation(formula)));
    if (!fits)
        throw Unsupported("the epilogue has no place for " + formula.function);
}

bool Epilogue::absorbInt8(const Expr& call, size_t sumIndex) {
    const std::vector<Expr>& arguments = call.arguments;
    if (call.function == "requantize") {
        const std::vector<double> bias = arguments[1].tensor.hostValues();
        const std::vector<double> multipliers = arguments[2].tensor.hostValues();
        const int channels = shape_[channelAxis_];
        requireEqual("the number of biases", static_cast<int>(bias.size()), "the number of outputs", channels);
        requireEqual("the number of multipliers", static_cast<int>(multipliers.size()), "the number of outputs",
                     channels);
        for (int channel = 0; channel < channels; ++channel)
            terms_[channel] = {multipliers[channel], bias[channel]};
        params_.zero_point = static_cast<int>(arguments[3].number);
        int8_ = true;
        return true;
    }
    if (call.function == "add_int8" && takeAddend(arguments[1 - sumIndex], arguments[3 - sumIndex].number)) {
        params_.own_scale = arguments[2 + sumIndex].number;
        params_.sum_offset = arguments[4].number;
        return true;
    }
    if (call.function != "lookup")
        return false;
    table_ = arguments[1].tensor;
    activated_ = true;
    return true;
}

bool Epilogue::absorbArithmetic(const Expr& call, size_t sumIndex) {
    const std::string& function = call.function;
    const bool adds = function == "add" || (function == "sub" && sumIndex == 0);
    const bool multiplies = function == "mul" || (function == "div" && sumIndex == 0);
    if (!adds && !multiplies)
        return false;
    const Expr& operand = call.arguments[1 - sumIndex];
    const std::vector<double> values = perChannel(operand);
    const float sign = function == "sub" ? -1 : 1;
    if (values.empty()) {
        const bool scaled = operand.function == "mul" && operand.arguments[1].kind == Expr::Kind::Number;
        return adds && (scaled ? takeAddend(operand.arguments[0], sign * operand.arguments[1].number)
                               : takeAddend(operand, sign));
    }
    const auto factor = [&](double value) { return function == "div" ? 1 / value : value; };
    const auto unsafe = [&](double value) { return !std::isfinite(static_cast<float>(factor(value))); };
    // Distributing an infinite factor over the bias would give NaN.
    if (multiplies && (addend || std::any_of(values.begin(), values.end(), unsafe)))
        return false;
    for (size_t channel = 0; channel < terms_.size(); ++channel) {
        Terms& terms = terms_[channel];
        if (adds) {
            terms.bias += sign * values[channel];
        } else {
            terms.scale *= factor(values[channel]);
            terms.bias *= factor(values[channel]);
        }
    }
    return true;
}

bool Epilogue::absorbActivation(const Expr& call) {
    const std::vector<Expr>& arguments = call.arguments;
    const std::array<const char*, 4> lists{"(x)", "(x, a)", "(x, a, b)", "(x, a, b, c)"};
    const auto isNumber = [](const Expr& argument) { return argument.kind == Expr::Kind::Number; };
    if (arguments.size() > lists.size() ||
        (arguments.size() > 2 && !std::all_of(arguments.begin() + 2, arguments.end(), isNumber)))
        return false;
    if (arguments.size() > 1) {
        const std::vector<double> values = perChannel(arguments[1]);
        if (values.empty())
            return false;
        for (size_t channel = 0; channel < terms_.size(); ++channel)
            terms_[channel].firstArgument = values[channel];
    }
    if (arguments.size() > 2)
        params_.second_argument = arguments[2].number;
    if (arguments.size() > 3)
        params_.third_argument = arguments[3].number;
    activation_ = "op_" + call.function + lists[arguments.size() - 1];
    activated_ = true;
    return true;
}

bool Epilogue::takeAddend(const Expr& operand, float scale) {
    if (addend || operand.kind != Expr::Kind::Input)
        return false;
    addend = operand.tensor.broadcast(shape_);
    params_.addend_scale = scale;
    return true;
}

std::vector<double> Epilogue::perChannel(const Expr& operand) const {
    if (operand.kind == Expr::Kind::Number)
        return std::vector<double>(terms_.size(), operand.number);
    if (operand.function == "mul") {
        std::vector<double> values = perChannel(operand.arguments[0]);
        const std::vector<double> factors = perChannel(operand.arguments[1]);
        values.resize(std::min(values.size(), factors.size()));
        std::transform(values.begin(), values.end(), factors.begin(), values.begin(), std::multiplies<>());
        return values;
    }
    if (operand.kind != Expr::Kind::Input || operand.tensor.storage->kind != Storage::Kind::Constant)
        return {};
    Tensor view = operand.tensor.broadcast(shape_);
    for (int axis = 0; axis < view.rank(); ++axis) {
        if (axis == channelAxis_)
            continue;
        if (view.strides[axis] != 0)
            return {};
        view.shape[axis] = 1;
    }
    return view.hostValues();
}

void Epilogue::addBranch(const Expr& formula, const Tensor& out) {
    if (!isFloat(outType_) || out.type != outType_ || out.shape != shape_)
        throw Unsupported("a branch has the result's shape and float type");
    CV_Assert(out.isDense() && out.offset == 0);
    branchFormula_ = writeBranch(formula);
    branch_ = out;
    branch_.offset = -outOffset_;
}

void Epilogue::guardAgainstOverflow(const Tensor& weights) {
    const int length = weights.count() / static_cast<int>(terms_.size());
    const int64_t bound = int64_t{length} * 128 * 128;
    for (size_t channel = 0; channel < terms_.size(); ++channel) {
        // Quantizers give a channel whose weights are all but zero a bias at the very end of the range.
        wideBias_ |= std::abs(terms_[channel].bias) + static_cast<double>(bound) > INT_MAX;
        if (bound <= INT_MAX)
            continue;
        CV_Assert(weights.storage->kind == Storage::Kind::Constant);
        const int8_t* row = weights.storage->host.ptr<int8_t>() + weights.offset + channel * length;
        int64_t highest = 0;
        int64_t lowest = 0;
        for (int k = 0; k < length; ++k) {
            highest += std::max(row[k] * 127, row[k] * -128);
            lowest += std::min(row[k] * 127, row[k] * -128);
        }
        if (highest > INT_MAX || lowest < INT_MIN)
            reject(cv::format("the sum of output %zu can reach %lld, past the int32 limit of %d", channel,
                              static_cast<long long>(highest > INT_MAX ? highest : lowest), INT_MAX));
    }
}

void Epilogue::define(Program& program) const {
    program.define("INT8_SUMS", int8_).define("WIDE_BIAS", wideBias_).define("ACTIVATE(x, a, b, c)", activation_);
    program.define("OUT_TYPE", outType_).define("ADDEND_TYPE", addend ? addend.type : outType_);
    if (branch_)
        program.define("BRANCH(x)", branchFormula_);
}

void Epilogue::bind(Launch& launch) const {
    EpilogueParams params = params_;
    if (addend) {
        params.addend_batch_stride[0] = addend.strides[0];
        params.addend_batch_stride[1] = addend.strides[1];
        params.addend_image_stride = addend.strides[2];
        params.addend_row_stride = addend.strides[3];
        params.addend_pixel_stride = addend.strides[4];
    }
    launch.in(packedTerms_).in(addend).in(table_).out(branch_).value(params);
}

} // namespace ocl4dnn
