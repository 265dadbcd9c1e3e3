// What `ocl4dnn run` says about a forward.
#pragma once

#include <ocl4dnn/plugin.hpp>

namespace ocl4dnn::cli {

/// None for an empty path.
std::vector<std::string> readLabels(const std::string& path);

/// The best classes of one row of scores, else the range of the values.
void printOutput(size_t index, const cv::Mat& output, const std::vector<std::string>& labels);

/// How many layers ran where, and each that did not run in the plugin.
void printTotals(const Report& layers);

/// OpenCV's messages run over several lines that start with '>', and quote names from the model.
std::string inOneLine(const std::string& message);

} // namespace ocl4dnn::cli
