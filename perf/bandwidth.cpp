#include "perf/bench.hpp"

#include <opencv2/core/ocl.hpp>

#include <cstring>

namespace ocl4dnn::perf {
namespace {

using namespace test;

struct BandwidthCase {
    const char* name;
    LayerSpec layer;
    std::vector<Shape> inputs;
};

std::vector<BandwidthCase> bandwidthCases() {
    const Shape image{4, 64, 256, 256};
    const Shape rows{16384, 1024};
    LayerSpec depthwise = convolutionSpec(1, 64, 3, {{"group", 64}});
    return {
        {"ReLU", {"ReLU"}, {image}},
        {"Swish", {"Swish"}, {image}},
        {"BatchNorm", batchNormSpec(64), {image}},
        {"sum", binarySpec("add"), {image, image}},
        {"broadcast product", binarySpec("mul"), {image, {4, 64, 1, 1}}},
        {"Concat", {"Concat"}, {image, image}},
        {"Slice", {"Slice", {{"begin", ints({0, 0, 1, 1})}, {"end", ints({4, 64, 256, 256})}}}, {image}},
        {"Permute", {"Permute", {{"order", ints({0, 2, 3, 1})}}}, {image}},
        {"ShuffleChannel", {"ShuffleChannel", {{"group", 4}}}, {image}},
        {"Padding", {"Padding", {{"paddings", ints({0, 0, 0, 0, 1, 1, 1, 1})}}}, {image}},
        {"nearest Resize", {"Resize", {{"interpolation", "nearest"}, {"zoom_factor", 2}}}, {image}},
        {"bilinear Resize",
         {"Resize", {{"interpolation", "bilinear"}, {"half_pixel_centers", true}, {"zoom_factor", 2}}},
         {image}},
        {"max Pooling 3x3/2",
         {"Pooling", {{"pool", "max"}, {"kernel_size", 3}, {"stride", 2}, {"pad", 1}, {"ceil_mode", false}}},
         {image}},
        {"global Pooling", {"Pooling", {{"pool", "ave"}, {"global_pooling", true}}}, {{16, 256, 64, 64}}},
        {"Softmax over rows", {"Softmax", {{"axis", 1}}}, {rows}},
        {"Softmax over channels", {"Softmax", {{"axis", 1}}}, {image}},
        {"LayerNormalization", {"LayerNormalization", {{"axis", 1}}, {randomMat({1024}), randomMat({1024})}}, {rows}},
        {"LRN", {"LRN", {{"local_size", 5}, {"alpha", 0.1}}}, {image}},
        {"depthwise 3x3", depthwise, {image}},
    };
}

void timeLayer(const BandwidthCase& problem, double copyRate) {
    NetSpec spec;
    std::vector<Pin> pins;
    for (const Shape& shape : problem.inputs) {
        pins.emplace_back(0, static_cast<int>(pins.size()));
        rng().fill(spec.inputs.emplace_back(shape, CV_32F), cv::RNG::UNIFORM, -1, 1);
    }
    // Behind another layer, so that a pooling layer is not asked for indices too.
    spec.add(problem.layer, pins);
    spec.then({"Identity"});
    std::vector<cv::Mat> expected = spec.reference();

    cv::dnn::LayerParams params = problem.layer.layerParams(problem.name);
    const cv::Ptr<cv::dnn::Layer> layer = cv::dnn::LayerFactory::createLayerInstance(params.type, params);
    std::vector<cv::dnn::MatShape> shapes;
    std::vector<cv::dnn::MatShape> internalShapes;
    layer->getMemoryShapes(std::vector<cv::dnn::MatShape>(problem.inputs.begin(), problem.inputs.end()), 1, shapes,
                           internalShapes);
    layer->finalize(cv::InputArrayOfArrays(spec.inputs), cv::OutputArrayOfArrays(expected));
    layer->preferableTarget = DNN_TARGET_OPENCL;
    std::vector<cv::UMat> inputs(spec.inputs.size());
    std::vector<cv::UMat> outputs{cv::UMat(expected[0].dims, expected[0].size.p, CV_32F)};
    std::vector<cv::UMat> internals;
    size_t elements = outputs[0].total();
    for (size_t i = 0; i < inputs.size(); ++i) {
        spec.inputs[i].copyTo(inputs[i]);
        elements += inputs[i].total();
    }
    const double time = deviceMilliseconds([&] { layer->forward(inputs, outputs, internals); });
    const double error = cv::norm(outputs[0].getMat(cv::ACCESS_READ), expected[0], cv::NORM_RELATIVE | cv::NORM_L2);
    printFigure(std::string(problem.name) + " on 64 MB", "ocl4dnn",
                100 * 4 * static_cast<double>(elements) / time / copyRate, "% of a copy",
                checked(error, fp32Tolerance, problem.name));
}

} // namespace

void benchBandwidth(const std::string& filter) {
    if (OCL4DNN_OPENCV_5)
        CV_Error(cv::Error::StsNotImplemented, "on OpenCV 5 the plugin serves no single layers");
    const ScopedOption strict("strict", "1");
    cv::UMat from;
    cv::UMat to;
    randomMat({4096, 4096}).copyTo(from);
    const double bytesPerMillisecond =
        2.0 * 4 * static_cast<double>(from.total()) / deviceMilliseconds([&] { from.copyTo(to); });
    printFigure("copy of 64 MB", "driver", bytesPerMillisecond / 1e6, "GB/s", cv::norm(from, to));
    for (const BandwidthCase& problem : bandwidthCases())
        if (hasType(problem.layer.type) && std::strstr(problem.name, filter.c_str()) != nullptr)
            timeLayer(problem, bytesPerMillisecond);
}

} // namespace ocl4dnn::perf
