// What OpenCV's Darknet importer leaves out.
#pragma once

#include <opencv2/dnn.hpp>

namespace ocl4dnn::cli {

/// With sizes of zero where the file leaves them open.
std::vector<int> darknetInputShape(const std::string& configPath);

/// The importer reads past the end of the weights without a word. This throws if it has.
void requireAllWeights(const cv::dnn::Net& net, const std::string& weightsPath);

} // namespace ocl4dnn::cli
