#pragma once

#include "test/support/nets.hpp"

namespace ocl4dnn::test {

/// The quick start's classifier, or its int8 twin.
inline cv::dnn::Net loadExample(const std::string& name = "digits", int target = DNN_TARGET_OPENCL) {
    cv::dnn::Net net = cv::dnn::readNet(sourceFile("plugin/example/" + name + ".onnx"));
    net.setPreferableTarget(target);
    return net;
}

inline cv::Mat classify(cv::dnn::Net& net, const cv::Mat& image) {
    net.setInput(image);
    return net.forward().clone();
}

inline cv::Mat randomDigit() {
    return randomMat({1, 1, 8, 8}, 0, 1);
}

} // namespace ocl4dnn::test
