// The cases of test/models/attribute_cases.py, in OCL4DNN_TEST_SUITE: each is right or refused, and never wrong.
#include "plugin/onnx/losses.hpp"
#include "test/support/nets.hpp"

#include <opencv2/core/utils/logger.hpp>

#include <filesystem>
#include <regex>
#include <set>

namespace ocl4dnn::test {
namespace {

enum class Outcome { Right, Refused, NotLoaded };

/// OpenCV 4 has no tensors of fewer than two axes, and adds axes of size 1 to make up for that.
Array squeezed(const cv::Mat& values) {
    Shape shape = shapeOf(values);
    shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
    shape.push_back(1);
    return Array(values).reshaped(shape);
}

/// Doubles and indices by columns, for which OpenCV 5's own layers are right.
bool hasNoKernel(const cv::dnn::Net& net) {
    const Report layers = report(net);
    return OCL4DNN_OPENCV_5 && std::any_of(layers.begin(), layers.end(), [](const LayerReport& layer) {
               return std::regex_search(layer.reason, std::regex("CV_64F|indices by rows"));
           });
}

Outcome runCase(const std::string& stem, bool showsTheFile) {
    const std::string file = stem + ".onnx";
    const onnx::Model model = onnx::read(file);
    const auto tensor = [&](const char* kind, size_t index) {
        return cv::dnn::readTensorFromONNX(stem + '.' + kind + std::to_string(index) + ".pb");
    };
    std::vector<cv::Mat> outputs;
    try {
        cv::dnn::Net net = showsTheFile ? readNet(file) : cv::dnn::readNet(file);
        net.setPreferableTarget(DNN_TARGET_OPENCL);
        for (size_t i = 0; i < model.inputs.size(); ++i)
            net.setInput(tensor("input", i), model.inputs[i].name);
        net.forward(outputs, model.outputs);
        if (!hasNoKernel(net)) {
            EXPECT_TRUE(ranOnDevice(net)) << file;
        }
    } catch (const cv::Exception& error) {
        if (settingOr("OCL4DNN_TEST_VERBOSE", 0) != 0)
            std::cout << "  " << file << ": " << error.err << '\n';
        return error.err.find("ocl4dnn refuses") != std::string::npos ? Outcome::Refused : Outcome::NotLoaded;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
        const Array actual = squeezed(outputs[i]);
        const Array expected = squeezed(tensor("output", i));
        // Runtimes round ties in their own ways, so a quantized result may be one step off.
        const bool hasSteps = stem.find("/quantized_") != std::string::npos && actual.shape == expected.shape;
        if (!hasSteps || cv::norm(actual.values, expected.values, cv::NORM_INF) > 1.0 / 32) {
            EXPECT_TRUE(isClose(actual, expected, fp32Tolerance))
                << file << ", output " << i << (showsTheFile ? "" : ", unseen");
        }
    }
    return Outcome::Right;
}

} // namespace

/// Each instance takes a quarter of the cases.
class Attributes : public testing::TestWithParam<int> {};

TEST_P(Attributes, AreRightOrRefused) {
    const char* suite = std::getenv("OCL4DNN_TEST_SUITE");
    if (suite == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set";
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    std::set<std::string> stems;
    for (const auto& entry : std::filesystem::directory_iterator(std::string(suite) + "/attributes"))
        if (entry.path().extension() == ".onnx")
            stems.insert((entry.path().parent_path() / entry.path().stem()).string());
    std::map<Outcome, int> counts;
    int index = 0;
    for (const std::string& stem : stems) {
        if (4 * index++ / static_cast<int>(stems.size()) != GetParam())
            continue;
        const Outcome outcome = runCase(stem, true);
        ++counts[outcome];
        if (stem.find("/reported_") != std::string::npos &&
            (OCL4DNN_OPENCV_SINCE(10) || outcome != Outcome::NotLoaded)) {
            EXPECT_EQ(outcome, OCL4DNN_OPENCV_5 || stem.find("/reported_right") != std::string::npos ? Outcome::Right
                                                                                                     : Outcome::Refused)
                << stem;
        }
        if (const onnx::Losses losses = onnx::lossesOf(onnx::read(stem + ".onnx"));
            losses.recovered.empty() && losses.refusal.empty())
            runCase(stem, false);
    }
    std::cout << "  " << counts[Outcome::Right] << " right, " << counts[Outcome::Refused] << " refused by the plugin, "
              << counts[Outcome::NotLoaded] << " by OpenCV\n";
    EXPECT_GT(counts[Outcome::Right], counts[Outcome::Refused]);
}

INSTANTIATE_TEST_SUITE_P(Quarters, Attributes, testing::Range(0, 4));

} // namespace ocl4dnn::test
