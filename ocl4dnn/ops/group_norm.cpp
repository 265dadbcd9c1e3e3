#include "ocl4dnn/ops/group_norm.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/teams.hpp"
#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

void planGroupStatistics(Plan& plan, const GroupStatistics& problem) {
    CV_Assert(problem.terms.isDense());
    const Tensor& in = problem.in;
    const int planes = in.shape[0] * in.shape[1];
    const int pixels = in.shape[2];
    const int inner = Window::hasPlanes(in) ? 1 : in.shape[1];
    // As many lanes as the layout suits on a busy device. Parts then fill an idle one.
    AxisParams byPart = teamParams(plan.device(), maxElements, pixels, inner);
    const int partLength = elementsPerLane << byPart.lanes_log2;
    const int parts = divideUp(pixels, partLength);
    byPart.lines = planes * parts;
    const MomentParams params{divisor(parts), partLength,
                              pixels,         {in.strides[0], in.strides[1], in.strides[2]},
                              in.shape[1],    divisor(in.shape[1] / inner)};
    const Tensor moments = plan.scratch({planes, parts, 2}, Type::F32);
    Program first("part_moments");
    first.define("IN_TYPE", in.type).define("CACHED", elementsPerLane);
    launchTeams(plan, first, byPart).in(in).out(moments).value(byPart).value(params);

    const Tensor scale = asDenseFloats(plan, problem.scale);
    const Tensor shift = asDenseFloats(plan, problem.shift);
    const AxisParams byGroup =
        teamParams(plan.device(), planes / problem.groupChannels, problem.groupChannels * parts, 1);
    Launch& launch = launchTeams(plan, Program("group_terms"), byGroup).in(moments).in(scale).in(shift);
    launch.out(problem.terms).value(byGroup).value(params);
    launch.value(GroupTermParams{problem.groupChannels, divisor(in.shape[1]), divisor(in.shape[1] / scale.count()),
                                 planes, problem.epsilon});
}

} // namespace ocl4dnn
