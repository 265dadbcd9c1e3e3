// Moves between a tensor and the parts that lie one after another along one of its axes, in few launches.
#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

void planJoin(Plan& plan, const std::vector<Tensor>& parts, int axis, const Tensor& whole);
void planSplit(Plan& plan, const Tensor& whole, int axis, const std::vector<Tensor>& parts);

} // namespace ocl4dnn
