// What the plugin asks of the front end that it is built with: opencv4.cpp or opencv5.cpp.
#pragma once

#include "layers/adapter.hpp"
#include "ocl4dnn/graph/executable.hpp"
#include "plugin/onnx/losses.hpp"

#include <ocl4dnn/plugin.hpp>

namespace ocl4dnn {

struct LastForward {
    /// `rows` maps the numbers of the executable's layers to their places in the report.
    struct Run {
        const Executable* executable;
        std::map<int, size_t> rows;
    };

    /// The layers of the runs stand as "in place".
    Report report;
    std::vector<Run> runs;
};

LastForward lastForwardOf(const cv::dnn::Net& net);
/// Of the net that the calling thread ran last.
LastForward lastForwardOfThread();

/// Wherever the net keeps its own options. None if it is not the plugin's.
std::vector<Overrides*> overridesOf(const cv::dnn::Net& net);

/// For a layer that the factory has just made of a model whose file the plugin has seen.
void noteLosses(const cv::dnn::Layer& layer, const onnx::Losses& losses);

constexpr const char* otherTargetReason = "the net has not run on an OpenCL target";

} // namespace ocl4dnn
