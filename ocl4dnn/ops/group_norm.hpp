#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// The statistics of a group or instance norm, whose result is then (in - mean) * factor + shift.
struct GroupStatistics {
    /// [image][channel][pixel], in either layout.
    Tensor in;
    /// Equally many. Each serves a run of channels.
    Tensor scale;
    Tensor shift;
    /// Dense FP32, [3][image][channel]: the means, the factors and the shifts.
    Tensor terms;
    int groupChannels;
    float epsilon;
};

void planGroupStatistics(Plan& plan, const GroupStatistics& problem);

} // namespace ocl4dnn
