// The host side of kernels/team.cl.
#pragma once

#include "ocl4dnn/ops/walk.hpp"

namespace ocl4dnn {

/// What a work-item keeps of a line in registers, and what one of reduce.cl is given at most.
constexpr int elementsPerLane = 16;

/// Chooses the team's size: enough lanes for the line's length, and more while the device would be idle.
AxisParams teamParams(const Device& device, int lines, int length, int inner, int width = 1);

Launch& launchTeams(Plan& plan, Program program, const AxisParams& params);

} // namespace ocl4dnn
