#include "ocl4dnn/ops/warping.hpp"

#include "ocl4dnn/ops/window.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

void planGridSample(Plan& plan, GridSample how, const Tensor& in, const Tensor& grid, const Tensor& out) {
    const int axes = in.rank() - 2;
    const int pixels = Window::flat(out.shape)[2];
    requireEqual("the grid's size", grid.count(), "that of a position for each output",
                 int64_t{in.shape[0]} * pixels * axes);
    // They share the work of finding the taps.
    const int channelsPerItem = 4;
    GridSampleParams params{0, in.shape[1], divisor(pixels), divisor(divideUp(in.shape[1], channelsPerItem))};
    params.count = in.shape[0] * params.channel_groups.value * pixels;
    const Window::Triple sizes = Window::spatial(in.shape);
    std::copy(sizes.rbegin(), sizes.rend(), params.in_size);
    params.aligns_corners = how.alignsCorners;
    Program program("grid_sample");
    program.define("IN_TYPE", in.type).define("GRID_TYPE", grid.type).define("OUT_TYPE", out.type);
    program.define("AXES", axes).define("TAPS", static_cast<int>(how.mode)).define("CHANNELS", channelsPerItem);
    program.define("PADDING", static_cast<int>(how.padding));
    plan.launch(program, params.count).in(in).in(grid).out(out).value(params);
}

void planRoiAlign(Plan& plan, const RoiAlign& problem) {
    const Shape& in = problem.in.shape;
    const Shape& out = problem.out.shape;
    requireEqual("the input's rank", problem.in.rank(), "the rank that RoiAlign takes", 4);
    requireEqual("the number of coordinates", problem.boxes.count(), "four for each box", int64_t{4} * out[0]);
    requireEqual("the number of batch indices", problem.images.count(), "that of boxes", out[0]);
    const RoiAlignParams params{problem.out.count(),
                                divisor(out[3]),
                                divisor(out[2]),
                                divisor(out[1]),
                                in[0],
                                in[2],
                                in[3],
                                problem.samples,
                                problem.scale,
                                problem.shiftsByHalfAPixel ? 0.5F : 0,
                                problem.shiftsByHalfAPixel ? -INFINITY : 1};
    Program program("roi_align");
    program.define("IN_TYPE", problem.in.type).define("BOX_TYPE", problem.boxes.type);
    program.define("INDEX_TYPE", problem.images.type).define("OUT_TYPE", problem.out.type);
    program.define("MAXIMUM", problem.findsMaximum);
    plan.launch(program, params.count)
        .in(problem.in)
        .in(problem.boxes)
        .in(problem.images)
        .out(problem.out)
        .value(params);
}

} // namespace ocl4dnn
