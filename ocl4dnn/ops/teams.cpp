#include "ocl4dnn/ops/teams.hpp"

#include <algorithm>

namespace ocl4dnn {

AxisParams teamParams(const Device& device, int lines, int length, int inner, int width) {
    AxisParams params{lines, length, divisor(inner), 0};
    // Strided lines need neighbouring work-items on neighbouring lines, to fill at least a memory sector.
    // That gives way where so few work-groups would leave the device idle for long.
    const int sectorLanes = std::max(1, device.groupSize / (inner == 1 ? 1 : std::min(inner, 8)));
    const auto grows = [&](int lanes) {
        const bool idle = int64_t{lanes} * lines < int64_t{device.computeUnits} * 256;
        const int mostLanes = idle && lanes * elementsPerLane < length ? device.groupSize : sectorLanes;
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
    return plan.launch(std::move(program), groups, groupSize);
}

} // namespace ocl4dnn
