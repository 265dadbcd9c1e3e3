#pragma once

#include "ocl4dnn/tuning/tuner.hpp"

#include <opencv2/dnn.hpp>

namespace ocl4dnn {

class LayerState;

/// Of each layer in order. Those that are not the plugin's are null.
std::vector<LayerState*> statesOf(const cv::dnn::Net& net);

/// The work of the net's last forward that has a choice of kernels.
std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net);

} // namespace ocl4dnn
