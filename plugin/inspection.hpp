#pragma once

#include "ocl4dnn/tuning/tuner.hpp"

#include <opencv2/dnn.hpp>

namespace ocl4dnn {

/// The work of the net's last forward that has a choice of kernels.
std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net);

} // namespace ocl4dnn
