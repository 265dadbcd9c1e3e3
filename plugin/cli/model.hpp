#pragma once

#include "plugin/cli/arguments.hpp"

namespace ocl4dnn::cli {

/// A loaded net with the inputs that the command line describes.
struct Model {
    Model(const Arguments& arguments, int target);

    /// From host inputs to host outputs.
    std::vector<cv::Mat> forward();

    cv::dnn::Net net;
    std::vector<cv::Mat> inputs;
    std::vector<std::string> inputNames;
    std::vector<std::string> outputNames;
};

/// Throws with the operating system's reason.
void requireReadable(const std::string& path);

} // namespace ocl4dnn::cli
