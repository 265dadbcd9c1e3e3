// Layers of the kinds that users write. The plugin knows nothing about them.
#pragma once

#include <opencv2/dnn.hpp>

namespace ocl4dnn::test {

/// Each computes 1 - x / 2, except for "ForeignIdle", which passes x on and touches nothing when it is in place.
std::vector<std::string> usersLayerTypes();
void registerUsersLayers();

/// The one that works on the host.
cv::Ptr<cv::dnn::Layer> createForeignLayer(cv::dnn::LayerParams& params);

} // namespace ocl4dnn::test
