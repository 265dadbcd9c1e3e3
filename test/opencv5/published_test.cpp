// The models of test/models/published.py, in OCL4DNN_TEST_SUITE.
#include "test/support/nets.hpp"
#include "test/support/spy.hpp"

#include <opencv2/core/ocl.hpp>

#include <filesystem>
#include <fstream>

namespace ocl4dnn::test {
namespace {

std::vector<cv::Mat> tensorsOf(const std::string& prefix) {
    std::vector<cv::Mat> tensors;
    for (std::string file; std::filesystem::exists(file = prefix + std::to_string(tensors.size()) + ".pb");)
        tensors.push_back(cv::dnn::readTensorFromONNX(file));
    return tensors;
}

std::vector<cv::Mat> forwardByName(cv::dnn::Net& net, const std::vector<cv::Mat>& inputs,
                                   const std::vector<std::string>& names) {
    for (size_t i = 0; i < inputs.size(); ++i)
        net.setInput(inputs[i], net.argName(net.getMainGraph()->inputs().at(i)));
    std::vector<cv::Mat> outputs;
    net.forward(outputs, names);
    return outputs;
}

} // namespace

struct Published {
    std::string file;
    /// The types that may run on the host: control flow, and what has sizes that depend on values.
    std::vector<std::string> hostTypes;
    /// For a quantized model. One step of an activation changes all layers after it, so two runtimes may differ by as
    /// much as quantizing has changed the result.
    std::string floatTwin;
};

class Dynamic : public testing::TestWithParam<Published> {};

TEST_P(Dynamic, MatchesItsRuntimeAtEachSize) {
    const char* suite = std::getenv("OCL4DNN_TEST_SUITE");
    if (suite == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set";
    const std::filesystem::path file = std::filesystem::path(suite) / "dynamic" / GetParam().file;
    const std::string stem = (file.parent_path() / file.stem()).string();
    cv::dnn::Net net = cv::dnn::readNet(file.string());
    net.setPreferableTarget(DNN_TARGET_OPENCL);
    std::vector<std::string> names;
    std::ifstream list(stem + ".txt");
    for (std::string name; std::getline(list, name);)
        names.push_back(name);
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    // The first size comes again at the end, and finds its executable.
    const std::vector<int> runs = file.extension() == ".onnx" ? std::vector{0, 1, 2, 0} : std::vector{0, 0};
    for (const int& run : runs) {
        const std::string prefix = stem + '.' + std::to_string(run);
        const std::vector<cv::Mat> expected = tensorsOf(prefix + ".output");
        spy->resetCounts();
        const std::vector<cv::Mat> outputs = forwardByName(net, tensorsOf(prefix + ".input"), names);
        ASSERT_EQ(outputs.size(), expected.size());
        const std::string twin = (file.parent_path() / GetParam().floatTwin).string() + '.' + std::to_string(run);
        const double tolerance = GetParam().floatTwin.empty()
                                     ? 1e-4
                                     : relativeError(Array(expected[0]), Array(tensorsOf(twin + ".output").at(0)));
        for (size_t i = 0; i < outputs.size(); ++i)
            EXPECT_TRUE(isClose(outputs[i], expected[i], tolerance)) << names[i] << " of run " << run;
        std::cout << cv::format("  error %.1e of %.1e, %d launches, %d programs built, %d reads\n",
                                relativeError(Array(outputs[0]), Array(expected[0])), tolerance, launchCount(net),
                                static_cast<int>(spy->calls[Spy::BuildProgram]),
                                static_cast<int>(spy->calls[Spy::Read]));
        if (&run == &runs.back()) {
            EXPECT_EQ(spy->calls[Spy::CreateKernel], 0);
        }
        EXPECT_TRUE(ranOnDevice(net, GetParam().hostTypes));
        // Locking new memory maps it, which counts as a read.
        if (GetParam().hostTypes.empty() &&
            (&run == &runs.back() || cv::ocl::Device::getDefault().hostUnifiedMemory())) {
            EXPECT_EQ(spy->calls[Spy::Read], static_cast<int64_t>(outputs.size()));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Models, Dynamic,
                         testing::Values(Published{"ocr_detector.onnx"}, Published{"ocr_recogniser.onnx"},
                                         Published{"ocr_direction.onnx"}, Published{"minilm.onnx"},
                                         Published{"minilm_quantized.onnx", {}, "minilm"}, Published{"yolov8.onnx"},
                                         Published{"orientation.onnx"}, Published{"wake_word.onnx"},
                                         Published{"basic_pitch.onnx"}, Published{"silero.onnx", {"If"}},
                                         Published{"piper.onnx", {"NonZero", "RandomNormalLike", "ScatterND"}},
                                         Published{"face_detector.tflite"}, Published{"face_landmarks.tflite"},
                                         Published{"selfie.tflite"}),
                         [](const auto& model) { return model.param.file.substr(0, model.param.file.find('.')); });

} // namespace ocl4dnn::test
