#include "ocl4dnn/ops/epilogue.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <climits>

namespace ocl4dnn {
namespace {

int bitsOf(double value) {
    Cv32suf word{};
    word.f = static_cast<float>(value);
    return word.i;
}

/// The calls that take the Sum itself.
void findInnermost(Expr& formula, std::vector<Expr*>& calls) {
    for (Expr& argument : formula.arguments) {
        if (argument.kind == Expr::Kind::Sum)
            calls.push_back(&formula);
        findInnermost(argument, calls);
    }
}

} // namespace

Expr requantizedSum(const Tensor& bias, const Tensor& multipliers, int zeroPoint) {
    const Expr scaled = call("mul", {call("add", {Expr::sum(), bias}), multipliers});
    return call("requantize", {scaled, static_cast<float>(zeroPoint)});
}

Epilogue::Epilogue(Expr formula, const Shape& shape, int channelAxis, bool sumsInt8)
    : operands(1), shape_(shape),
      channelAxis_(channelAxis < 0 ? channelAxis + static_cast<int>(shape.size()) : channelAxis), int8_(sumsInt8),
      terms_(shape[channelAxis_]) {
    while (!operands[0] && absorbInnermost(formula)) {
    }
    for (size_t side = 0; side < 2 && formula.function == "add" && !operands[0]; ++side) {
        params_.adds_last = takeAddend(formula.arguments[side], 1);
        if (params_.adds_last)
            formula = Expr(formula.arguments[1 - side]);
    }
    isAffine_ = formula.kind == Expr::Kind::Sum && !operands[0] && !int8_;
    // No activation is the commonest one with other numbers, and shares its program.
    if (formula.kind == Expr::Kind::Sum)
        formula = call("rectify", {formula, 1.0F, -INFINITY, INFINITY});

    const Formula rest(formula, shape, 1);
    if (rest.operands.size() > EPILOGUE_OPERANDS || rest.scalars.size() > EPILOGUE_SCALARS || rest.tables.size() > 1)
        throw Unsupported("the epilogue has too many operands");
    operands.insert(operands.end(), rest.operands.begin() + 1, rest.operands.end());
    std::copy(rest.scalars.begin(), rest.scalars.end(), params_.scalars);
    table_ = rest.tables.empty() ? Tensor() : rest.tables[0];
    text_ = rest.text;
    scalarCount_ = rest.scalars.size();
}

bool Epilogue::surelyTakes(const Expr& formula) {
    return formula.count(Expr::Kind::Input) < EPILOGUE_OPERANDS &&
           formula.count(Expr::Kind::Number) <= EPILOGUE_SCALARS && formula.count(Expr::Kind::Table) <= 1;
}

bool Epilogue::absorbInnermost(Expr& formula) {
    std::vector<Expr*> calls;
    findInnermost(formula, calls);
    const auto differs = [&](const Expr* other) { return !(*other == *calls[0]); };
    if (calls.empty() || calls[0]->arguments.size() != 2 || calls[0]->count(Expr::Kind::Sum) != 1 ||
        std::any_of(calls.begin(), calls.end(), differs))
        return false;
    const std::string function = calls[0]->function;
    const bool isFirst = calls[0]->arguments[0].kind == Expr::Kind::Sum;
    const Expr operand = calls[0]->arguments[isFirst ? 1 : 0];
    if (function != "add" && function != "mul" && !(isFirst && (function == "sub" || function == "div")))
        return false;
    if (!absorbConstant(function, operand) &&
        (function == "mul" || function == "div" || !takeAddend(operand, function == "sub" ? -1 : 1)))
        return false;
    for (Expr* innermost : calls)
        *innermost = Expr::sum();
    return true;
}

bool Epilogue::absorbConstant(const std::string& function, const Expr& operand) {
    std::vector<double> values = perChannel(operand);
    if (function == "div")
        std::transform(values.begin(), values.end(), values.begin(), [](double value) { return 1 / value; });
    else if (function == "sub")
        std::transform(values.begin(), values.end(), values.begin(), std::negate<>());
    const bool multiplies = function == "mul" || function == "div";
    // Distributing an infinite factor over the bias would give NaN.
    const auto isInfinite = [](double value) { return !std::isfinite(static_cast<float>(value)); };
    if (values.empty() || (multiplies && std::any_of(values.begin(), values.end(), isInfinite)))
        return false;
    const bool isExact = int8_ && !isScaled_ && function == "add" && operand.tensor.type == Type::I32;
    isScaled_ = true;
    for (size_t channel = 0; channel < terms_.size(); ++channel) {
        Terms& terms = terms_[channel];
        if (multiplies) {
            terms.scale *= values[channel];
            terms.bias *= values[channel];
        } else {
            (isExact ? terms.integerBias : terms.bias) += values[channel];
        }
    }
    return true;
}

bool Epilogue::takeAddend(const Expr& operand, float scale) {
    if (operand.function == "mul" && operand.arguments[0].kind == Expr::Kind::Input &&
        operand.arguments[1].kind == Expr::Kind::Number)
        return takeAddend(operand.arguments[0], scale * operand.arguments[1].number);
    if (operand.kind != Expr::Kind::Input)
        return false;
    operands[0] = operand.tensor.broadcast(shape_);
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
        if (view.strides[axis] != 0 && view.shape[axis] != 1)
            return {};
        view.shape[axis] = 1;
    }
    return view.hostValues();
}

void Epilogue::guardAgainstOverflow(const Tensor& weights) {
    const int length = weights.count() / static_cast<int>(terms_.size());
    const int64_t bound = int64_t{length} * 128 * 128;
    for (size_t channel = 0; channel < terms_.size(); ++channel) {
        // Quantizers give a channel whose weights are all but zero a bias at the very end of the range.
        wideBias_ |= std::abs(terms_[channel].integerBias) + static_cast<double>(bound) > INT_MAX;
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

Tensor Epilogue::deliverTo(Tensor out) {
    givesSums_ = int8_ && out.type == Type::I32;
    out.type = givesSums_ ? Type::F32 : out.type;
    return out;
}

void Epilogue::define(Program& program) const {
    if (givesSums_)
        program.define("GIVES_SUMS", 1);
    program.define("INT8_SUMS", int8_).define("WIDE_BIAS", wideBias_).define("EPILOGUE", text_);
    program.define("OPERANDS", static_cast<int>(operands.size())).define("EACH_OPERAND(DO)", listForKernel(operands));
}

Tensor Epilogue::packedTerms() const {
    cv::Mat_<cv::Vec4i> words(static_cast<int>(terms_.size()), 1);
    std::transform(terms_.begin(), terms_.end(), words[0], [](const Terms& terms) {
        return cv::Vec4i(bitsOf(terms.scale), bitsOf(terms.bias), static_cast<int>(terms.integerBias), 0);
    });
    return Tensor::constant(cv::Mat(words).reshape(1));
}

void Epilogue::bind(Launch& launch) const {
    EpilogueParams params = params_;
    launch.in(packedTerms()).in(table_);
    for (size_t i = 0; i < operands.size(); ++i) {
        launch.in(operands[i]);
        params.operands[i] = stridesOf(operands[i]);
    }
    launch.value(params);
}

std::vector<cv::Vec2f> Epilogue::asAffine() const {
    std::vector<cv::Vec2f> pairs;
    for (size_t channel = 0; isAffine_ && channel < terms_.size(); ++channel)
        pairs.emplace_back(static_cast<float>(terms_[channel].scale), static_cast<float>(terms_[channel].bias));
    return pairs;
}

bool Epilogue::fitsInside() const {
    return !int8_ && operands.size() == 1 && !operands[0] && !table_ && scalarCount_ <= INNER_SCALARS;
}

void Epilogue::bindInner(Launch& launch) const {
    InnerParams params{};
    std::copy_n(params_.scalars, INNER_SCALARS, params.scalars);
    launch.in(packedTerms()).value(params);
}

} // namespace ocl4dnn
