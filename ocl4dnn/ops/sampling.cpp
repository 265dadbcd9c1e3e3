#include "ocl4dnn/ops/sampling.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/window.hpp"
#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <cmath>

namespace ocl4dnn {
namespace {

/// One row of resize.cl's table.
struct ResizeSample {
    int first;
    int second;
    float weight;
    int padding;
};

ResizeSample resizeSample(double source, int inSize) {
    source = std::clamp(source, 0.0, inSize - 1.0);
    const int first = static_cast<int>(source);
    return {first, std::min(first + 1, inSize - 1), static_cast<float>(source - first), 0};
}

/// The runs of output rows that read the same source rows. They are kept short, to leave enough work-items.
cv::Mat resizeBands(const std::vector<ResizeSample>& rows) {
    const int longestBand = 8;
    std::vector<cv::Vec4i> bands;
    for (int start = 0, end = 0; start < static_cast<int>(rows.size()); start = end) {
        while (end < std::min(static_cast<int>(rows.size()), start + longestBand) &&
               rows[end].first == rows[start].first)
            ++end;
        bands.emplace_back(rows[start].first, rows[start].second, start, end);
    }
    return cv::Mat(static_cast<int>(bands.size()), 4, CV_32S, bands.data()).clone();
}

} // namespace

void planGather(Plan& plan, const Tensor& data, int axis, const Tensor& indices, const Tensor& out) {
    const int axisSize = data.shape[axis];
    if (indices.storage->kind == Storage::Kind::Constant)
        for (const double index : indices.hostValues())
            if (!(index >= -axisSize && index < axisSize))
                reject(cv::format("index %g is outside an axis of size %d", index, axisSize));
    const Walk walk({out, data.sliced(axis, 0, 1).broadcast(out.shape), indices.broadcast(out.shape)});
    Program program("gather");
    program.define("DATA_TYPE", data.type).define("INDEX_TYPE", indices.type).define("OUT_TYPE", out.type);
    defineMath(program.define("MISSING", isFloat(data.type) ? "NAN" : "0"), data.type);
    walk.define(program);
    Launch& launch = plan.launch(program, divideUp(walk.count(), 4)).in(data).in(indices).out(out);
    walk.bind(launch);
    launch.value(axisSize).value(data.strides[axis]);
}

void planPad(Plan& plan, const Tensor& source, const Shape& before, PadMode mode, float fill, const Tensor& target) {
    requireEqual("the output's rank", target.rank(), "the input's", source.rank());
    requireSameKind(source, target);
    const std::vector<int> order = target.memoryOrder();
    Outputs outputs(plan);
    const Tensor in = source.permuted(order);
    const Tensor out = outputs.dense(target.permuted(order));
    Walk walk({in});
    walk.axes.clear();
    Shape leading;
    Shape inSizes;
    // Innermost first. Neighbouring axes without padding become one.
    bool innerIsPlain = false;
    for (int axis = in.rank() - 1; axis >= 0; --axis) {
        const bool plain = in.shape[axis] == out.shape[axis];
        if (plain && innerIsPlain && in.strides[axis] == walk.axes.back().strides[0] * inSizes.back()) {
            inSizes.back() = walk.axes.back().size *= in.shape[axis];
            continue;
        }
        walk.axes.push_back({out.shape[axis], {in.strides[axis]}});
        leading.push_back(before[order[axis]]);
        inSizes.push_back(in.shape[axis]);
        innerIsPlain = plain;
    }
    const bool quads = isFloat(in.type) && in.size(-1) == out.size(-1) && allHaveQuads({in, out});
    if (quads) {
        inSizes[0] = walk.axes[0].size /= 4;
        walk.axes[0].strides[0] = 4;
    }
    leading.resize(walk.paddedRank(), 0);
    inSizes.resize(walk.paddedRank(), 1);
    leading.insert(leading.end(), inSizes.begin(), inSizes.end());

    Program program("pad");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type).define("CONSTANT", mode == PadMode::Constant);
    program.define("REFLECT", mode == PadMode::Reflect).define("QUADS", quads);
    walk.define(program);
    Launch& launch = plan.launch(program, divideUp(walk.count(), 4)).in(in).out(out);
    walk.bind(launch);
    launch.bytes(leading.data(), leading.size() * sizeof(int), "struct Padding").value(fill);
    outputs.deliver();
}

void planResize(Plan& plan, const Tensor& in, bool linear, const ResizeSource& source, const Tensor& out) {
    std::vector<ResizeSample> samples;
    for (const int axis : {2, 3})
        for (int position = 0; position < out.size(axis); ++position)
            samples.push_back(resizeSample(source(axis, position), in.size(axis)));
    const cv::Mat bands = resizeBands({samples.begin(), samples.begin() + out.size(-2)});
    cv::Mat table;
    cv::vconcat(cv::Mat(static_cast<int>(samples.size()), 4, CV_32S, samples.data()), bands, table);

    requireSameKind(in, out);
    requireEqual("the output's batch size", out.shape[0], "the input's", in.shape[0]);
    requireEqual("the output's channel count", out.shape[1], "the input's", in.shape[1]);
    const bool planes = Window::hasPlanes(out);
    const int channelsPerItem = planes ? 4 : 1;
    ResizeParams params{};
    params.channels = in.shape[1];
    params.channel_groups = divisor(divideUp(params.channels, channelsPerItem));
    params.count = in.shape[0] * params.channel_groups.value * bands.rows * out.size(-1);
    params.out_width = divisor(out.size(-1));
    params.bands = divisor(bands.rows);
    params.out_height = out.size(-2);
    std::copy(in.strides.begin(), in.strides.end(), params.in_stride);
    std::copy(out.strides.begin(), out.strides.end(), params.out_stride);

    Program program("resize");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type).define("ROUNDS", !isFloat(in.type));
    program.define("LINEAR", linear).define("PLANES", planes).define("CHANNELS", channelsPerItem);
    plan.launch(program, params.count).in(in).in(Tensor::constant(table)).out(out).value(params);
}

void planResample(Plan& plan, const Tensor& in, int axis, const cv::Mat& taps, float outside, const Tensor& out) {
    requireSameKind(in, out);
    // The table's rows follow the output's axis.
    Shape perPosition(out.rank() - axis, 1);
    perPosition[0] = out.shape[axis];
    const Tensor table = Tensor::constant(taps);
    const Walk walk(
        {out, in.sliced(axis, 0, 1).broadcast(out.shape), table.at(1, 0).reshaped(perPosition).broadcast(out.shape)});
    Program program("resample");
    walk.define(program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type).define("ROUNDS", !isFloat(out.type)));
    Launch& launch = plan.launch(program, walk.count()).in(in).in(table).out(out);
    walk.bind(launch);
    launch.value(taps.cols / 2).value(in.strides[axis]).value(outside);
}

void planScatter(Plan& plan, const Tensor& updates, int axis, const Tensor& indices, const std::string& combine,
                 const Tensor& out) {
    // Updates can meet only along the axis. If they are to be combined, one work-item makes those in order.
    const int steps = combine.empty() ? 1 : updates.shape[axis];
    const Tensor places = indices.broadcast(updates.shape);
    const auto starts = [&](const Tensor& view) { return combine.empty() ? view : view.sliced(axis, 0, 1); };
    Tensor target = out;
    for (int a = 0; a < out.rank(); ++a)
        target = target.sliced(a, 0, a == axis ? 1 : updates.shape[a]);
    const Walk walk({starts(target.broadcast(updates.shape)), starts(updates), starts(places)});
    Program program("scatter");
    program.define("UPDATE_TYPE", updates.type).define("INDEX_TYPE", indices.type).define("OUT_TYPE", out.type);
    if (!combine.empty())
        program.define("COMBINE", "op_" + combine);
    defineMath(program, out.type);
    walk.define(program);
    Launch& launch = plan.launch(program, walk.count()).in(updates).in(indices).out(out);
    walk.bind(launch);
    launch.value(ScatterParams{steps, updates.strides[axis], places.strides[axis], out.shape[axis], out.strides[axis]});
}

} // namespace ocl4dnn
