#pragma once

#include "ocl4dnn/tuning/tuner.hpp"

#include <opencv2/dnn.hpp>

namespace ocl4dnn {

/// The work that the net's last forward did on the device. Valid until the net is set up again.
std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net);

} // namespace ocl4dnn
