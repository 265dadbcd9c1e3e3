#include "ocl4dnn/ops/reduction.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>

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
    {"0.0f", "fabs(x)", "op_add", "(s)"},
    {"0.0f", "((x) * (x))", "op_add", "sqrt(s)"},
    {"1.0f", "(x)", "op_mul", "(s)"},
    {"0.0f", "(x)", "op_add", "log(s)"},
    {"-INFINITY", "(x)", "log_add_exp", "(s)"},
}};

/// What a work-item of rescale_lines.cl keeps in registers, and what one of reduce.cl is given at most.
constexpr int elementsPerLane = 16;

/// Chooses the team's size: enough lanes for the line's length, and more while the device would be idle.
AxisParams teamParams(const Device& device, int lines, int length, int inner, int width = 1) {
    AxisParams params{lines, length, divisor(inner), 0};
    // Strided lines need neighbouring work-items on neighbouring lines, to fill at least a memory sector.
    const int mostLanes = std::max(1, device.groupSize / (inner == 1 ? 1 : std::min(inner, 8)));
    const auto grows = [&](int lanes) {
        const bool idle = int64_t{lanes} * lines < int64_t{device.computeUnits} * 256;
        return 2 * lanes <= mostLanes && lanes * width < length &&
               (lanes * elementsPerLane < length || idle || (inner == 1 && lanes < 8));
    };
    while (grows(1 << params.lanes_log2))
        ++params.lanes_log2;
    return params;
}

Launch& launchTeams(Plan& plan, Program program, const AxisParams& params) {
    const int groupSize = plan.device().groupSize;
    const size_t groups = divideUp(params.lines, groupSize >> params.lanes_log2);
    return plan.launch(std::move(program), {groups, 1, 1}, groupSize);
}

/// `in` is [outer][length][inner] and `out` holds [outer][parts][inner].
void launchReduce(Plan& plan, Program program, const Tensor& in, const Tensor& out, int parts, int totalLength) {
    const ReduceParams reduce{divisor(parts), divideUp(in.shape[1], parts), totalLength};
    AxisParams params = teamParams(plan.device(), out.count(), reduce.part_length, in.shape[2]);
    params.length = in.shape[1];
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type);
    launchTeams(plan, std::move(program), params).in(in).out(out).value(params).value(reduce);
}

Program reduceProgram(const Reducer& reducer) {
    Program program("reduce");
    program.define("START", reducer.start).define("MAP(x)", reducer.map).define("COMBINE", reducer.combine);
    program.define("FINISH(s, n)", reducer.finish);
    return program;
}

Shape aroundAxes(const Tensor& tensor, int firstAxis, int endAxis) {
    if (firstAxis < 0 || endAxis < firstAxis || endAxis > tensor.rank())
        reject(cv::format("shape %s has no axes %d to %d", toString(tensor.shape).c_str(), firstAxis, endAxis - 1));
    return {elementCount(tensor.shape, 0, firstAxis), elementCount(tensor.shape, firstAxis, endAxis),
            elementCount(tensor.shape, endAxis, tensor.rank())};
}

/// [outer][length][inner]. Axes that are not neighbours are first brought together.
Tensor asLines(Plan& plan, const Tensor& in, std::vector<int> axes) {
    std::sort(axes.begin(), axes.end());
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    const int reduced = static_cast<int>(axes.size());
    if (axes.back() - axes.front() + 1 == reduced)
        return in.reshaped(aroundAxes(in, axes.front(), axes.back() + 1));
    std::vector<int> order;
    for (int axis = 0; axis < in.rank(); ++axis)
        if (!std::binary_search(axes.begin(), axes.end(), axis))
            order.push_back(axis);
    order.insert(order.end(), axes.begin(), axes.end());
    const Tensor moved = denseCopy(plan, in.permuted(order), in.type);
    return moved.reshaped(aroundAxes(moved, in.rank() - reduced, in.rank()));
}

} // namespace

void planReduce(Plan& plan, Reduction reduction, const Tensor& in, const std::vector<int>& axes, const Tensor& out) {
    if (in.type == Type::I32 || in.type == Type::U8)
        throw Unsupported("reductions do not cover int32 and uint8");
    const Tensor lines = asLines(plan, in, axes);
    const int length = lines.shape[1];
    requireEqual("the output's size", out.count(), "the number of reduced lines", lines.count() / length);
    const Reducer& reducer = reducers[static_cast<size_t>(reduction)];
    // Parts fill the device when lines are few, and keep the rounding of very long sums small.
    const int longestWhole = 64 * plan.device().groupSize;
    const int parts = length <= longestWhole ? 1 : divideUp(length, longestWhole / 4);
    if (parts == 1)
        return launchReduce(plan, reduceProgram(reducer), lines, out, 1, length);
    const Tensor partial = plan.scratch({lines.shape[0], parts, lines.shape[2]}, Type::F32);
    launchReduce(plan, reduceProgram({reducer.start, reducer.map, reducer.combine, "(s)"}), lines, partial, parts,
                 length);
    launchReduce(plan, reduceProgram({reducer.start, "(x)", reducer.combine, reducer.finish}), partial, out, 1, length);
}

void planArg(Plan& plan, ArgSearch search, const Tensor& in, int axis, const Tensor& out) {
    const Tensor lines = in.reshaped(aroundAxes(in, axis, axis + 1));
    requireEqual("the output's size", out.count(), "the number of searched lines", lines.count() / lines.shape[1]);
    Program program("reduce");
    program.define("ARG_SIGN", search.findsLargest ? "1.0f" : "-1.0f").define("PREFERS_LAST", search.prefersLast);
    launchReduce(plan, program, lines, out, 1, lines.shape[1]);
}

void planNormalization(Plan& plan, const Normalization& normalization) {
    const Tensor& in = normalization.in;
    requireEqual("the output's size", normalization.out.count(), "the input's", in.count());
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
    const bool aligned = (in.offset | normalization.out.offset | weights.offset | shift.offset | lines[1]) % 4 == 0;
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
    Launch& launch = launchTeams(plan, program, params).in(in).in(normalization.scale).in(shift);
    launch.out(normalization.out).value(params).value(values);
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
