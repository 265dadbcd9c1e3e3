// Small ONNX models, since OpenCV 5 makes its graphs only from files.
#pragma once

#include <opencv2/dnn.hpp>

#include <map>

namespace ocl4dnn::test {

class OnnxWriter {
public:
    using Names = std::vector<std::string>;
    /// A list, unless it has one value.
    using Integers = std::map<std::string, std::vector<int64_t>>;

    /// Of any shape.
    OnnxWriter& input(const std::string& name, int type = CV_32F);
    OnnxWriter& output(const std::string& name);
    OnnxWriter& constant(const std::string& name, const cv::Mat& values);
    OnnxWriter& integers(const std::string& name, const std::vector<int64_t>& values);
    /// It is named after its first output.
    OnnxWriter& node(const std::string& type, const Names& inputs, const Names& outputs,
                     const Integers& attributes = {}, const std::map<std::string, OnnxWriter>& bodies = {});
    cv::dnn::Net load(int target = cv::dnn::DNN_TARGET_OPENCL) const;

private:
    /// A GraphProto.
    std::string graph_;
};

} // namespace ocl4dnn::test
