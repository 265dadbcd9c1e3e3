#include "ocl4dnn/ops/reduction.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/teams.hpp"
#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <numeric>

namespace ocl4dnn {
namespace {

/// The macros of reduce.cl.
struct Reducer {
    const char* start;
    const char* map;
    const char* combine;
    const char* finish;
};

constexpr std::array<Reducer, 10> reducers{{
    {"-INFINITY", "(x)", "op_max", "(s)"},
    {"INFINITY", "(x)", "op_min", "(s)"},
    {"0.0f", "(x)", "op_add", "((s) / (n))"},
    {"0.0f", "(x)", "op_add", "(s)"},
    {"0.0f", "((x) * (x))", "op_add", "(s)"},
    {"0.0f", "op_abs(x)", "op_add", "(s)"},
    {"0.0f", "((x) * (x))", "op_add", "sqrt(s)"},
    {"1.0f", "(x)", "op_mul", "(s)"},
    {"0.0f", "(x)", "op_add", "log(s)"},
    {"-INFINITY", "(x)", "log_add_exp", "(s)"},
}};

/// `in` is [outer][length][inner], contiguous along the last, and `out` holds [outer][parts][inner].
void launchReduce(Plan& plan, Program program, const Tensor& in, const Tensor& out, int parts, int totalLength) {
    const ReduceParams reduce{divisor(parts), divideUp(in.shape[1], parts), totalLength, in.strides[0], in.strides[1]};
    AxisParams params = teamParams(plan.device(), out.count(), reduce.part_length, in.shape[2]);
    params.length = in.shape[1];
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type);
    launchTeams(plan, std::move(program), params).in(in).out(out).value(params).value(reduce);
}

/// `math` is F32 or I64.
Program reduceProgram(const Reducer& reducer, Type math) {
    Program program("reduce");
    const std::string start = reducer.start;
    program.define("START", isFloat(math)          ? start
                            : start == "INFINITY"  ? "LONG_MAX"
                            : start == "-INFINITY" ? "LONG_MIN"
                                                   : start);
    program.define("MAP(x)", reducer.map).define("COMBINE", reducer.combine).define("FINISH(s, n)", reducer.finish);
    defineMath(program, math);
    return program;
}

Shape aroundAxes(const Tensor& tensor, int firstAxis, int endAxis) {
    if (firstAxis < 0 || endAxis < firstAxis || endAxis > tensor.rank())
        reject(cv::format("shape %s has no axes %d to %d", toString(tensor.shape).c_str(), firstAxis, endAxis - 1));
    return {elementCount(tensor.shape, 0, firstAxis), elementCount(tensor.shape, firstAxis, endAxis),
            elementCount(tensor.shape, endAxis, tensor.rank())};
}

/// [outer][length][inner], for sorted axes. Those that are not neighbours are first brought together.
Tensor asLines(Plan& plan, const Tensor& in, const std::vector<int>& axes) {
    const int reduced = static_cast<int>(axes.size());
    if (axes.back() - axes.front() + 1 == reduced) {
        const Shape shape = aroundAxes(in, axes.front(), axes.back() + 1);
        const auto lines = in.tryReshape(shape);
        return lines && (shape[2] == 1 || lines->strides[2] == 1) ? *lines : asDense(plan, in).reshaped(shape);
    }
    std::vector<int> order;
    for (int axis = 0; axis < in.rank(); ++axis)
        if (!std::binary_search(axes.begin(), axes.end(), axis))
            order.push_back(axis);
    order.insert(order.end(), axes.begin(), axes.end());
    const Tensor moved = denseCopy(plan, in.permuted(order), in.type);
    return moved.reshaped(aroundAxes(moved, in.rank() - reduced, in.rank()));
}

void reduceLines(Plan& plan, Reduction reduction, const Tensor& lines, const Tensor& out) {
    const int length = lines.shape[1];
    const Reducer& reducer = reducers[static_cast<size_t>(reduction)];
    // Parts fill the device when lines are few, and keep the rounding of very long sums small.
    const int longestWhole = 64 * plan.device().groupSize;
    const int parts = length <= longestWhole ? 1 : divideUp(length, longestWhole / 4);
    // Floats hold int8 values, and the mean of those is a float.
    const Type math = isFloat(lines.type) || lines.type == Type::I8 ? Type::F32 : Type::I64;
    if (parts == 1)
        return launchReduce(plan, reduceProgram(reducer, math), lines, out, 1, length);
    const Tensor partial = plan.scratch({lines.shape[0], parts, lines.shape[2]}, math);
    launchReduce(plan, reduceProgram({reducer.start, reducer.map, reducer.combine, "(s)"}, math), lines, partial, parts,
                 length);
    launchReduce(plan, reduceProgram({reducer.start, "(x)", reducer.combine, reducer.finish}, math), partial, out, 1,
                 length);
}

/// The order of the axes in which a normalisation's input is dense, if its lines and weights allow that one.
std::vector<int> walkingOrder(const Normalization& normalization) {
    const std::vector<int> order = normalization.in.memoryOrder();
    std::vector<int> plain(order.size());
    std::iota(plain.begin(), plain.end(), 0);
    const auto line = std::search(order.begin(), order.end(), plain.begin() + normalization.firstAxis,
                                  plain.begin() + normalization.endAxis);
    return line != order.end() && normalization.weightPeriod == 1 && normalization.firstAxis < normalization.endAxis
               ? order
               : plain;
}

Normalization inWalkingOrder(Plan& plan, Normalization problem, Outputs& outputs) {
    aroundAxes(problem.in, problem.firstAxis, problem.endAxis);
    const std::vector<int> order = walkingOrder(problem);
    const int axes = problem.endAxis - problem.firstAxis;
    problem.firstAxis = static_cast<int>(std::find(order.begin(), order.end(), problem.firstAxis) - order.begin());
    problem.endAxis = problem.firstAxis + axes;
    const Shape shape = problem.in.shape;
    for (Tensor* tensor : {&problem.in, &problem.addend})
        if (*tensor)
            *tensor = asDense(plan, tensor->permuted(order));
    for (Tensor* tensor : {&problem.out, &problem.total})
        if (*tensor)
            *tensor = outputs.dense(outputs.reshapable(*tensor, shape).reshaped(shape).permuted(order));
    problem.scale = asDense(plan, problem.scale);
    problem.shift = asDense(plan, problem.shift);
    return problem;
}

} // namespace

void planReduce(Plan& plan, Reduction reduction, const Tensor& in, const std::vector<int>& axes, const Tensor& out) {
    const bool needsFloats = reduction == Reduction::L2 || reduction >= Reduction::LogSum;
    if (!isFloat(in.type) && in.type != Type::I8 && (needsFloats || in.type == Type::U64 || CV_VERSION_MAJOR < 5))
        throw Unsupported(std::string("this reduction does not cover ") + nameOf(in.type));
    const std::vector<int> order = in.memoryOrder();
    Shape kept = in.shape;
    std::vector<int> positions;
    for (int position = 0; position < in.rank(); ++position) {
        if (std::find(axes.begin(), axes.end(), order[position]) == axes.end())
            continue;
        kept[order[position]] = 1;
        positions.push_back(position);
    }
    requireEqual("the output's size", out.count(), "the number of reduced lines", elementCount(kept));
    Outputs outputs(plan);
    const Tensor results = outputs.dense(outputs.reshapable(out, kept).reshaped(kept).permuted(order));
    reduceLines(plan, reduction, asLines(plan, in.permuted(order), positions), results);
    outputs.deliver();
}

void planArg(Plan& plan, ArgSearch search, const Tensor& in, int axis, const Tensor& out) {
    const Tensor lines = in.reshaped(aroundAxes(in, axis, axis + 1));
    requireEqual("the output's size", out.count(), "the number of searched lines", lines.count() / lines.shape[1]);
    Program program("reduce");
    program.define("ARG_SIGN", search.findsLargest ? "1.0f" : "-1.0f").define("PREFERS_LAST", search.prefersLast);
    launchReduce(plan, program, lines, out, 1, lines.shape[1]);
}

void planScan(Plan& plan, Scan scan, const Tensor& in, int axis, const Tensor& out) {
    const Shape lines = aroundAxes(in, axis, axis + 1);
    const AxisParams params = teamParams(plan.device(), lines[0] * lines[2], lines[1], lines[2]);
    Program program("scan");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type);
    program.define("START", scan.multiplies).define("COMBINE", scan.multiplies ? "op_mul" : "op_add");
    defineMath(program, in.type);
    launchTeams(plan, program, params)
        .in(in)
        .out(out)
        .value(params)
        .value(int{scan.isExclusive})
        .value(int{scan.isReversed});
}

void planTopK(Plan& plan, bool findsLargest, const Tensor& in, int axis, const Tensor& values, const Tensor& indices) {
    const Shape lines = aroundAxes(in, axis, axis + 1);
    // Steps of the golden section spread the first comparisons over the line, in whatever order that is.
    int step = std::max(static_cast<int>(lines[1] * 0.618), 1);
    while (std::gcd(step, lines[1]) != 1)
        --step;
    Program program("top_k");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", values.type).define("INDEX_TYPE", indices.type);
    defineMath(program.define("LARGEST", findsLargest), in.type);
    Launch& launch = plan.launch(program, in.count()).in(in).out(values).out(indices).value(in.count());
    launch.value(divisor(lines[1])).value(divisor(lines[2])).value(values.count() / lines[0] / lines[2]).value(step);
}

void planNormalization(Plan& plan, const Normalization& given) {
    requireEqual("the output's size", given.out.count(), "the input's", given.in.count());
    Outputs outputs(plan);
    const Normalization normalization = inWalkingOrder(plan, given, outputs);
    const Tensor& in = normalization.in;
    const Shape lines = aroundAxes(in, normalization.firstAxis, normalization.endAxis);
    const Tensor& weights = normalization.scale ? normalization.scale : normalization.shift;
    const int weightsPerLine = weights ? weights.count() / normalization.weightPeriod : 1;
    if (weights && (weights.count() % normalization.weightPeriod != 0 || lines[1] % weightsPerLine != 0))
        reject(cv::format("%d weights do not divide %d lines of %d elements", weights.count(),
                          normalization.weightPeriod, lines[1]));
    Tensor shift = normalization.shift;
    if (shift) {
        requireEqual("the number of biases", shift.count(), "the number of scales", weights.count());
        if (shift.type != weights.type)
            shift = denseCopy(plan, shift, weights.type);
    }

    const int run = lines[1] / weightsPerLine;
    const bool aligned = (in.offset | normalization.addend.offset | normalization.out.offset |
                          normalization.total.offset | weights.offset | shift.offset | lines[1]) %
                             4 ==
                         0;
    const int width = aligned && lines[2] == 1 && (run == 1 || run % 4 == 0) ? 4 : 1;
    const AxisParams params = teamParams(plan.device(), lines[0] * lines[2], lines[1], lines[2], width);
    NormalizeParams values{};
    values.epsilon = normalization.epsilon;
    values.power = normalization.power;
    values.in_scale = normalization.inScale;
    values.out_scale = normalization.outScale;
    values.out_zero_point = static_cast<float>(normalization.outZeroPoint);
    values.period = divisor(normalization.weightPeriod);
    values.line_stride = weightsPerLine;
    values.run = divisor(run);

    Program program("rescale_lines");
    program.define("MODE", static_cast<int>(normalization.mode));
    program.define("CACHED", (lines[1] <= 4 << params.lanes_log2 ? 4 : elementsPerLane) / width);
    program.define("WIDTH", width).define("WEIGHT_PER_ELEMENT", run == 1).define("SQUARES", normalization.power == 2);
    program.define("IN_TYPE", in.type).define("OUT_TYPE", normalization.out.type);
    program.define("WEIGHT_TYPE", weights ? weights.type : Type::F32);
    program.define("HAS_SCALE", static_cast<bool>(normalization.scale)).define("HAS_SHIFT", static_cast<bool>(shift));
    program.define("QUANTIZES", normalization.out.type == Type::I8);
    program.define("HAS_ADDEND", static_cast<bool>(normalization.addend));
    program.define("ADDEND_TYPE", normalization.addend.type).define("TOTAL_TYPE", normalization.total.type);
    Launch& launch = launchTeams(plan, program, params).in(in).in(normalization.addend);
    launch.in(normalization.scale)
        .in(shift)
        .out(normalization.out)
        .out(normalization.total)
        .value(params)
        .value(values);
    outputs.deliver();
}

void planLocalResponse(Plan& plan, const LocalResponse& response, const Tensor& in, const Tensor& out) {
    requireEqual("the input's rank", in.rank(), "the rank that LRN takes", 4);
    requireEqual("the output's size", out.count(), "the input's", in.count());
    // Further channels add nothing, and each one takes a register.
    const int channelRadius = std::min(response.channelRadius, in.shape[1] - 1);
    if (channelRadius > 128)
        throw Unsupported("the window spans more than 257 channels");
    const int strip = channelRadius > 0 ? 8 : 2;
    const int strips = divideUp(in.shape[1], strip);
    const LrnParams params{in.count() / in.shape[1] * strips,
                           in.shape[1],
                           divisor(strips),
                           divisor(in.shape[2]),
                           divisor(in.shape[3]),
                           response.alpha,
                           response.beta,
                           response.bias};
    Program program("lrn");
    program.define("TYPE", commonType(in, out)).define("STRIP", strip).define("CHANNEL_RADIUS", channelRadius);
    program.define("PIXEL_RADIUS", std::min(response.pixelRadius, std::max(in.shape[2], in.shape[3])));
    plan.launch(program, params.count).in(in).out(out).value(params);
}

} // namespace ocl4dnn
