#pragma once

#include <opencv2/dnn.hpp>

#include <map>
#include <string>
#include <vector>

namespace ocl4dnn::cli {

struct Arguments {
    std::string command;
    std::string model;
    std::string config;
    /// By input name. An empty name stands for the first input.
    std::map<std::string, std::string> images;
    std::map<std::string, std::vector<int>> shapes;
    std::vector<std::string> outputs;
    double scale = 1;
    std::vector<double> mean{0};
    std::vector<double> deviation{1};
    bool rgb = false;
    int target = cv::dnn::DNN_TARGET_OPENCL;
    int runs = 10;
    bool comparesWithCpu = true;
    bool comparesWithOpenCL = false;
    bool layers = false;
    bool json = false;
    bool graph = false;
    std::string labels;
    std::string trace;
    double seconds = 60;
};

/// Prints the help or a usage error and exits where the command line asks for that.
Arguments parseArguments(int argc, char** argv);

} // namespace ocl4dnn::cli
