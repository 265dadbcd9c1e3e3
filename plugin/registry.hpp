#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn {

struct Registration {
    const char* type;
    cv::Ptr<cv::dnn::Layer> (*wrap)(const cv::Ptr<cv::dnn::Layer>&, const cv::dnn::LayerParams&, const Adapter&);
    const Adapter* adapter;
};

/// Every type that some supported OpenCV release has.
std::vector<Registration> registrations();

/// How many layers the plugin has made. It shows whether a program's OpenCV is the one that was registered with.
uint64_t layersCreated();

} // namespace ocl4dnn
