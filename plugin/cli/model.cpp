#include "plugin/cli/model.hpp"

#include "plugin/cli/darknet.hpp"
#include "plugin/cli/summary.hpp"
#include "plugin/onnx/model_file.hpp"

#include <ocl4dnn/plugin.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include <filesystem>
#include <fstream>

namespace ocl4dnn::cli {
namespace {

/// One per input, with sizes of zero where the model leaves them open.
using InputShapes = std::vector<std::vector<int>>;

[[noreturn]] void fail(const std::string& message) {
    CV_Error(cv::Error::StsError, message);
}

/// Importers log a failure over many lines before they throw it. OPENCV_LOG_LEVEL brings those back.
class QuietLog {
public:
    QuietLog() {
        if (std::getenv("OPENCV_LOG_LEVEL") == nullptr)
            cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_FATAL);
    }
    QuietLog(const QuietLog&) = delete;
    QuietLog& operator=(const QuietLog&) = delete;
    ~QuietLog() { cv::utils::logging::setLogLevel(previous_); }

private:
    cv::utils::logging::LogLevel previous_ = cv::utils::logging::getLogLevel();
};

std::string extensionOf(const std::string& path) {
    std::string extension = std::filesystem::path(path).extension().string();
    std::transform(extension.begin(), extension.end(), extension.begin(),
                   [](unsigned char c) { return std::tolower(c); });
    return extension;
}

/// cv::dnn::readNet() goes by the extension, in lower case only.
std::string frameworkOf(const std::string& path) {
    const std::map<std::string, std::string> frameworks{{".onnx", "onnx"},
                                                        {".caffemodel", "caffe"},
                                                        {".pb", "tensorflow"},
                                                        {".weights", "darknet"},
                                                        {".tflite", "tflite"}};
    const auto found = frameworks.find(extensionOf(path));
    return found == frameworks.end() ? "" : found->second;
}

#if CV_VERSION_MAJOR >= 5

/// The importer returns an empty net, which tells the reason when it is given an input.
std::string whyEmpty(cv::dnn::Net& net) {
    try {
        net.setInput(cv::Mat());
    } catch (const cv::Exception& error) {
        return error.err;
    }
    return "it has no layers";
}

InputShapes declaredShapes(const cv::dnn::Net& net, const Arguments& /*arguments*/) {
    InputShapes shapes;
    for (const cv::dnn::Arg input : net.getMainGraph()->inputs()) {
        std::vector<int>& shape = shapes.emplace_back();
        for (const int size : net.argData(input).shape)
            shape.push_back(std::max(size, 0));
    }
    return shapes;
}

int inputIndex(const cv::dnn::Net& net, const std::string& name) {
    const std::vector<cv::dnn::Arg>& inputs = net.getMainGraph()->inputs();
    const auto found =
        std::find_if(inputs.begin(), inputs.end(), [&](cv::dnn::Arg input) { return net.argName(input) == name; });
    return found == inputs.end() ? -1 : static_cast<int>(found - inputs.begin());
}

bool hasOutput(const cv::dnn::Net& net, const std::string& name) {
    return net.haveArg(name);
}

/// Returns their names. setInput() converts between numbers, but not to booleans.
std::vector<std::string> prepareInputs(cv::dnn::Net& net, std::vector<cv::Mat>& inputs) {
    std::vector<std::string> names;
    for (const cv::dnn::Arg input : net.getMainGraph()->inputs()) {
        if (cv::Mat& values = inputs.at(names.size()); net.argData(input).type == CV_Bool)
            values.convertTo(values, CV_Bool);
        names.push_back(net.argName(input));
    }
    return names;
}

#else

std::string whyEmpty(cv::dnn::Net& /*net*/) {
    return "it has no layers";
}

/// OpenCV drops Darknet's, and OpenCV 4.6 drops ONNX's too.
InputShapes declaredShapes(const cv::dnn::Net& net, const Arguments& arguments) {
    InputShapes in;
    if (frameworkOf(arguments.model) == "onnx") {
        for (const onnx::Input& input : onnx::read(arguments.model).inputs)
            in.push_back(input.shape);
        return in;
    }
    // cv::dnn::readNet() takes the two files in either order.
    for (const std::string& path : {arguments.model, arguments.config})
        if (extensionOf(path) == ".cfg")
            return {darknetInputShape(path)};
    InputShapes out;
    try {
        const QuietLog quiet;
        net.getLayerShapes(cv::dnn::MatShape(), 0, in, out);
    } catch (const cv::Exception&) {
        in.clear();
    }
    in.resize(std::max<size_t>(in.size(), 1));
    return in;
}

int inputIndex(const cv::dnn::Net& net, const std::string& name) {
    return net.getLayer(0)->outputNameToIndex(name);
}

bool hasOutput(const cv::dnn::Net& net, const std::string& name) {
    return net.getLayerId(name) >= 0;
}

/// Net cannot list its inputs' names, so they are renamed to their positions.
std::vector<std::string> prepareInputs(cv::dnn::Net& net, std::vector<cv::Mat>& inputs) {
    std::vector<std::string> names;
    while (names.size() < inputs.size())
        names.push_back(std::to_string(names.size()));
    net.setInputsNames(names);
    return names;
}

#endif

cv::dnn::Net readModel(const Arguments& arguments) {
    requireReadable(arguments.model);
    if (!arguments.config.empty())
        requireReadable(arguments.config);
    cv::dnn::Net net;
    try {
        const QuietLog quiet;
        net = ocl4dnn::readNet(arguments.model, arguments.config, frameworkOf(arguments.model));
        if (net.empty())
            fail(inOneLine(whyEmpty(net)));
    } catch (const cv::Exception& error) {
        const bool isSoundOnnx = frameworkOf(arguments.model) == "onnx" && !onnx::read(arguments.model).nodes.empty();
        fail("OpenCV " CV_VERSION " cannot load " + arguments.model + ": " + inOneLine(error.err) +
             (isSoundOnnx && CV_VERSION_MAJOR < 5
                  ? ". Fixed shapes often cure that: onnxslim MODEL FIXED.onnx --input-shapes "
                    "NAME:1,3,224,224. OpenCV 5 also loads more."
                  : ""));
    }
    for (const std::string& path : {arguments.model, arguments.config})
        if (extensionOf(path) == ".weights")
            requireAllWeights(net, path);
    return net;
}

template <class Value>
std::map<size_t, Value> byInputIndex(const cv::dnn::Net& net, const std::map<std::string, Value>& byName) {
    std::map<size_t, Value> values;
    for (const auto& [name, value] : byName) {
        const int index = name.empty() ? 0 : inputIndex(net, name);
        if (index < 0)
            fail("the model has no input named \"" + name + "\"");
        values[index] = value;
    }
    return values;
}

double channelValue(const std::vector<double>& values, int channel, int channels, const char* option) {
    if (values.size() != 1 && static_cast<int>(values.size()) != channels)
        fail(cv::format("--%s has %zu values, but the input has %d channels", option, values.size(), channels));
    return values[values.size() == 1 ? 0 : channel];
}

/// The image fills in what the shape leaves open.
cv::Mat imageInput(const std::string& path, std::vector<int> shape, const Arguments& arguments) {
    requireReadable(path);
    if (shape.empty())
        shape.resize(4);
    if (shape.size() != 4 || (shape[1] > 0 && shape[1] != 1 && shape[1] != 3))
        fail("an image needs an input of shape Nx1xHxW or Nx3xHxW; give one with --shape");
    const cv::Mat image = cv::imread(path, shape[1] == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR);
    if (image.empty())
        fail("cannot decode the image " + path);
    const cv::Size size(shape[3] > 0 ? shape[3] : image.cols, shape[2] > 0 ? shape[2] : image.rows);
    cv::Mat blob = cv::dnn::blobFromImages(std::vector(std::max(shape[0], 1), image), 1, size, {},
                                           arguments.rgb && image.channels() == 3);
    for (int plane = 0; plane < blob.size[0] * image.channels(); ++plane) {
        const int channel = plane % image.channels();
        const double factor = arguments.scale / channelValue(arguments.deviation, channel, image.channels(), "std");
        const double mean = channelValue(arguments.mean, channel, image.channels(), "mean");
        cv::Mat values(size, CV_32F, blob.ptr(plane / image.channels(), channel));
        values.convertTo(values, CV_32F, factor, -mean * factor);
    }
    return blob;
}

cv::Mat randomInput(std::vector<int> shape, size_t index) {
    if (!shape.empty())
        shape[0] = std::max(shape[0], 1);
    if (shape.empty() || *std::min_element(shape.begin(), shape.end()) < 1)
        fail(cv::format("the model does not fix the shape of input %zu; give it with --shape", index + 1));
    cv::Mat values(shape, CV_32F);
    cv::RNG(index + 1).fill(values, cv::RNG::UNIFORM, 0, 1);
    return values;
}

} // namespace

void requireReadable(const std::string& path) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    if (!error && !std::ifstream(path))
        error = {errno, std::generic_category()};
    if (error || size == 0)
        fail("cannot read " + path + ": " + (error ? error.message() : "the file is empty"));
}

Model::Model(const Arguments& arguments, int target)
    : net(readModel(arguments)),
      outputNames(arguments.outputs.empty() ? net.getUnconnectedOutLayersNames() : arguments.outputs) {
    for (const std::string& name : outputNames)
        if (!hasOutput(net, name))
            fail("the model has no layer named \"" + name + "\"");
    InputShapes shapes = declaredShapes(net, arguments);
    const std::map<size_t, std::string> images = byInputIndex(net, arguments.images);
    if (!images.empty())
        shapes.resize(std::max(shapes.size(), images.rbegin()->first + 1));
    for (const auto& [index, shape] : byInputIndex(net, arguments.shapes)) {
        shapes.resize(std::max(shapes.size(), index + 1));
        if (!shapes[index].empty() && shapes[index].size() != shape.size())
            fail(cv::format("--shape has %zu axes, but input %zu has %zu", shape.size(), index + 1,
                            shapes[index].size()));
        shapes[index] = shape;
    }
    for (size_t i = 0; i < shapes.size(); ++i)
        inputs.push_back(images.count(i) != 0 ? imageInput(images.at(i), shapes[i], arguments)
                                              : randomInput(shapes[i], i));
    inputNames = prepareInputs(net, inputs);
    net.setPreferableBackend(cv::dnn::DNN_BACKEND_OPENCV);
    // OpenCV 5 warns about any target, even its default.
    if (target != cv::dnn::DNN_TARGET_CPU)
        net.setPreferableTarget(target);
}

std::vector<cv::Mat> Model::forward() {
    for (size_t i = 0; i < inputs.size(); ++i)
        net.setInput(inputs[i], inputNames[i]);
    std::vector<cv::Mat> outputs;
    if (CV_VERSION_MAJOR < 5 || outputNames == net.getUnconnectedOutLayersNames()) {
        net.forward(outputs, outputNames);
        return outputs;
    }
    // Only this form returns tensors from inside the net.
    std::vector<std::vector<cv::Mat>> byLayer;
    net.forward(byLayer, outputNames);
    for (const std::vector<cv::Mat>& ofLayer : byLayer)
        outputs.insert(outputs.end(), ofLayer.begin(), ofLayer.end());
    return outputs;
}

} // namespace ocl4dnn::cli
