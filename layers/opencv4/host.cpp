#include "layers/opencv4/host.hpp"

#include "layers/adapter.hpp"

namespace ocl4dnn {
namespace {

/// The same bytes under another depth.
cv::Mat relabelled(const cv::Mat& values, int depth) {
    return {values.dims, values.size.p, depth, values.data};
}

int hostDepth(const cv::UMat& blob) {
    return realDepth(blob.depth()) == CV_16F ? CV_32F : blob.depth();
}

} // namespace

cv::Mat download(const cv::UMat& blob) {
    cv::Mat stored;
    blob.copyTo(stored);
    if (hostDepth(blob) == blob.depth())
        return stored;
    cv::Mat values;
    relabelled(stored, CV_16F).convertTo(values, CV_32F);
    return values;
}

void upload(const cv::Mat& values, cv::UMat& blob) {
    cv::Mat stored;
    values.convertTo(stored, realDepth(blob.depth()));
    // While a Mat is mapped from the blob, that memory counts.
    if (blob.u != nullptr && blob.u->refcount > 0 && blob.size == stored.size)
        relabelled(stored, blob.depth()).copyTo(blob.getMat(cv::ACCESS_RW));
    else
        relabelled(stored, blob.depth()).copyTo(blob);
}

bool holdsIntegersPast(const cv::Mat& values, double limit) {
    cv::Mat rounded;
    values.convertTo(rounded, CV_32S);
    rounded.convertTo(rounded, values.depth());
    return cv::norm(values, cv::NORM_INF) > limit && cv::norm(values, rounded, cv::NORM_INF) == 0;
}

std::vector<cv::Mat> forwardOnHost(cv::dnn::Layer& layer, std::vector<cv::Mat>& inputs,
                                   const std::vector<cv::UMat>& outputs, bool isFirstRun) {
    std::vector<Shape> outputShapes;
    std::vector<Shape> internalShapes;
    layer.getMemoryShapes(shapesOf(inputs), static_cast<int>(outputs.size()), outputShapes, internalShapes);
    std::vector<cv::Mat> results;
    for (size_t i = 0; i < outputs.size(); ++i) {
        // A layer that selects boxes may have shrunk its output in the last forward.
        const bool shrunk = i < outputShapes.size() && outputs[i].total() < size_t(elementCount(outputShapes[i]));
        results.emplace_back(shrunk ? outputShapes[i] : shapeOf(outputs[i]), hostDepth(outputs[i]), cv::Scalar(0));
    }
    std::vector<cv::Mat> internals;
    internals.reserve(internalShapes.size());
    for (const Shape& shape : internalShapes)
        internals.emplace_back(shape, results.at(0).depth());

    layer.preferableTarget = cv::dnn::DNN_TARGET_CPU;
    if (isFirstRun)
        layer.finalize(cv::InputArrayOfArrays(inputs), cv::OutputArrayOfArrays(results));
    layer.forward(inputs, results, internals);
    return results;
}

} // namespace ocl4dnn
