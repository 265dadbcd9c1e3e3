// Whole models. OCL4DNN_TEST_SUITE and OCL4DNN_TEST_PRETRAINED name the folders that the scripts of test/models
// write, and OCL4DNN_TEST_MODELS the one of docs/development.md. Tests without their folder are skipped.
#include "test/plugin/example.hpp"
#include "test/support/spy.hpp"

#include <filesystem>
#include <fstream>

namespace ocl4dnn::test {
namespace {

std::vector<cv::Mat> forwardAll(cv::dnn::Net& net, const cv::Mat& input) {
    net.setInput(input);
    std::vector<cv::Mat> outputs;
    net.forward(outputs, net.getUnconnectedOutLayersNames());
    for (cv::Mat& output : outputs)
        output = output.clone();
    return outputs;
}

/// On the FP16 target, Net's own input layer maps buffers to convert the input.
int64_t readsOfTheInputLayer(Spy& spy, const cv::Mat& input, int target) {
    NetSpec spec{{input}};
    spec.then({"Identity"});
    cv::dnn::Net net = spec.build(target);
    spec.run(net);
    spy.resetCounts();
    spec.run(net);
    return spy.calls[Spy::Read] - 1;
}

/// Report 13916, and what keeping a net on the device means. Counted from outside the plugin.
void expectSteady(cv::dnn::Net& net, const cv::Mat& input, int target) {
    Spy* spy = Spy::find();
    if (spy == nullptr)
        return;
    const int64_t inputReads =
        target == DNN_TARGET_OPENCL || OCL4DNN_OPENCV_5 ? 0 : readsOfTheInputLayer(*spy, input, target);
    spy->resetCounts();
    const size_t outputs = forwardAll(net, input).size();
    EXPECT_EQ(spy->calls[Spy::Read], static_cast<int64_t>(outputs) + inputReads);
    // That layer also has a buffer of its own.
    if (target != DNN_TARGET_OPENCL)
        return;
    EXPECT_EQ(spy->calls[Spy::Write], 1);
    EXPECT_TRUE(reportsEveryLaunch(*spy, net));
    for (const Spy::Call kind : {Spy::CreateBuffer, Spy::BuildProgram, Spy::CreateKernel, Spy::Copy})
        EXPECT_EQ(spy->calls[kind], 0) << "calls of kind " << kind;
    // For a large input's upload, once the kernels are enqueued.
    EXPECT_LE(spy->calls[Spy::Wait], 1);
}

void checkModel(cv::dnn::Net& net, const cv::Mat& input, const std::vector<cv::Mat>& expected, double tolerance) {
    for (const int target : openCLTargets()) {
        net.setPreferableTarget(target);
        const std::vector<cv::Mat> outputs = forwardAll(net, input);
        ASSERT_EQ(outputs.size(), expected.size());
        double worst = 0;
        for (size_t i = 0; i < outputs.size(); ++i)
            worst = std::max(worst, relativeError(Array(outputs[i]), Array(expected[i])));
        std::cout << cv::format("  %s error %.1e\n", target == DNN_TARGET_OPENCL ? "FP32" : "FP16", worst);
        EXPECT_LE(worst, target == DNN_TARGET_OPENCL ? tolerance : std::max(tolerance, 1e-2));
        EXPECT_EQ(net.getLayer(1)->preferableTarget, OCL4DNN_OPENCV_5 ? DNN_TARGET_CPU : target);
        EXPECT_TRUE(ranOnDevice(net));
        expectSteady(net, input, target);
    }
}

std::vector<int> bestClasses(const cv::Mat& scores, int count) {
    std::vector<int> order;
    cv::sortIdx(scores.reshape(1, 1), order, cv::SORT_DESCENDING);
    return {order.begin(), order.begin() + count};
}

std::string modelName(const testing::TestParamInfo<const char*>& model) {
    return model.param;
}

} // namespace

class Suite : public testing::TestWithParam<const char*> {};

TEST_P(Suite, MatchesOnnxRuntimeAndStaysOnTheDevice) {
    const char* folder = std::getenv("OCL4DNN_TEST_SUITE");
    if (folder == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set";
    const std::string name = GetParam();
    const std::string stem = std::string(folder) + '/' + name;
    if (OCL4DNN_OPENCV_5 && name == "resnet50_qdq")
        GTEST_SKIP() << "OpenCV 5.1's own fusion throws while it loads the model";
    if (!OCL4DNN_OPENCV_SINCE(10) && name != "resnet50" && name != "mobilenet_v3" && name != "efficientnet_b0")
        GTEST_SKIP() << "this OpenCV's importer rejects the model";
    cv::dnn::Net net = cv::dnn::readNet(stem + ".onnx");
    std::vector<cv::Mat> expected;
    for (std::string file; std::filesystem::exists(file = stem + ".output" + std::to_string(expected.size()) + ".pb");)
        expected.push_back(cv::dnn::readTensorFromONNX(file));
    // Runtimes round a quantized sum differently now and then, and each such step changes the layers after it.
    const bool quantized = name.find("int8") != std::string::npos || name.find("qdq") != std::string::npos;
    checkModel(net, cv::dnn::readTensorFromONNX(stem + ".input.pb"), expected, quantized ? 5e-2 : 1e-4);
}

INSTANTIATE_TEST_SUITE_P(Models, Suite,
                         testing::Values("resnet50", "mobilenet_v2", "mobilenet_v3", "efficientnet_b0", "shufflenet_v2",
                                         "detector", "unet", "stylizer", "crnn", "vit_s", "densenet121",
                                         "resnet50_int8", "resnet50_uint8", "resnet50_qdq", "mobilenet_v2_int8"),
                         modelName);

TEST(Models, QuantizedTfLiteComputesInInt8) {
    const char* folder = std::getenv("OCL4DNN_TEST_SUITE");
    if (folder == nullptr || cv::getBuildInformation().find("Flatbuffers:") == std::string::npos)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set, or this OpenCV does not read TFLite";
    const std::string stem = std::string(folder) + "/quantized";
    cv::dnn::Net net = cv::dnn::readNet(stem + ".tflite");
    checkModel(net, cv::dnn::readTensorFromONNX(stem + ".input.pb"),
               {cv::dnn::readTensorFromONNX(stem + ".output0.pb")}, 1e-3);
    EXPECT_EQ(net.getLayersCount("ConvolutionInt8"), 2);
}

TEST(Models, TheDirectionClassifierGivesProbabilitiesAtBatch4) {
    const char* folder = std::getenv("OCL4DNN_TEST_SUITE");
    if (folder == nullptr || !OCL4DNN_OPENCV_SINCE(10))
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set, or this OpenCV's importer rejects the model";
    const std::string stem = std::string(folder) + "/dynamic/ocr_direction";
    cv::dnn::Net net = readNet(stem + ".onnx");
    net.setPreferableTarget(DNN_TARGET_OPENCL);
    // OpenCV 4 puts an axis of size 1 between the two.
    const Array scores = Array(forwardAll(net, cv::dnn::readTensorFromONNX(stem + ".1.input0.pb"))[0]).reshaped({4, 2});
    EXPECT_TRUE(isClose(scores, Array(cv::dnn::readTensorFromONNX(stem + ".1.output0.pb")), 1e-4));
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Models, TheQuantizedYoloRunsOrNamesTheCure) {
    const char* folder = std::getenv("OCL4DNN_TEST_SUITE");
    if (folder == nullptr || !OCL4DNN_OPENCV_SINCE(10) || OCL4DNN_OPENCV_5)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set, or this is not the importer that loses the constants' shapes";
    const std::string stem = std::string(folder) + "/dynamic/yolov8_int8";
    const cv::Mat input = cv::dnn::readTensorFromONNX(stem + ".0.input0.pb");
    const Array expected(cv::dnn::readTensorFromONNX(stem + ".0.output0.pb"));
    cv::dnn::Net net = readNet(stem + ".onnx");
    net.setPreferableTarget(DNN_TARGET_OPENCL);
    EXPECT_TRUE(isClose(Array(forwardAll(net, input)[0]), expected, 5e-2));
    EXPECT_TRUE(ranOnDevice(net));

    cv::dnn::Net unseen = cv::dnn::readNet(stem + ".onnx");
    unseen.setPreferableTarget(DNN_TARGET_OPENCL);
    try {
        forwardAll(unseen, input);
        ADD_FAILURE() << "it ran without the constants' shapes";
    } catch (const cv::Exception& error) {
        EXPECT_NE(error.err.find("ocl4dnn::readNet"), std::string::npos) << error.err;
    }
}

class PublishedModel : public testing::TestWithParam<const char*> {};

TEST_P(PublishedModel, MatchesTheCpuAndStaysOnTheDevice) {
    const char* folder = std::getenv("OCL4DNN_TEST_MODELS");
    if (folder == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_MODELS is not set";
    const std::map<std::string, std::tuple<std::string, std::string, Shape, double>> models{
        {"yunet", {"yunet_n_320_320.onnx", "", {1, 3, 320, 320}, 255}},
        {"rfb", {"RFB-320.caffemodel", "RFB-320.prototxt", {1, 3, 240, 320}, 1}},
        {"yolo", {"yolo-fastest-1.1.weights", "yolo-fastest-1.1.cfg", {1, 3, 320, 320}, 1}},
    };
    const auto& [weights, config, shape, most] = models.at(GetParam());
    if (OCL4DNN_OPENCV_5 && !config.empty())
        GTEST_SKIP() << "OpenCV 5 reads neither Caffe nor Darknet";
    const std::string prefix = std::string(folder) + '/';
    const cv::Mat input = randomMat(shape, 0, most);
    unregisterLayers();
    cv::dnn::Net stock = cv::dnn::readNet(prefix + weights, config.empty() ? "" : prefix + config);
    const std::vector<cv::Mat> expected = forwardAll(stock, input);
    registerLayers();
    cv::dnn::Net net = cv::dnn::readNet(prefix + weights, config.empty() ? "" : prefix + config);
    EXPECT_TRUE(isClose(forwardAll(net, input)[0], expected[0], 0)) << "on the CPU target";
    checkModel(net, input, expected, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(Models, PublishedModel, testing::Values("yunet", "rfb", "yolo"), modelName);

TEST(Models, PretrainedResNetAgreesWithOnnxRuntimeOnPhotos) {
    const char* folder = std::getenv("OCL4DNN_TEST_PRETRAINED");
    if (folder == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_PRETRAINED is not set";
    for (const auto& [model, count] : {std::pair("resnet18", 5), std::pair("resnet18_int8", 1)}) {
        if (count == 1 && !OCL4DNN_OPENCV_SINCE(10))
            continue;
        cv::dnn::Net net = cv::dnn::readNet(cv::format("%s/%s.onnx", folder, model));
        net.setPreferableTarget(DNN_TARGET_OPENCL);
        for (const char* photo : {"astronaut", "chelsea", "coffee", "rocket"}) {
            const cv::Mat scores =
                classify(net, cv::dnn::readTensorFromONNX(cv::format("%s/%s.input.pb", folder, photo)));
            const cv::Mat expected = cv::dnn::readTensorFromONNX(cv::format("%s/%s.%s.pb", folder, photo, model));
            EXPECT_EQ(bestClasses(scores, count), bestClasses(expected, count)) << model << " on " << photo;
        }
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST(Models, TheExampleAndItsInt8TwinKeepTheirAccuracy) {
    for (const char* model : {"digits", "digits_int8"}) {
        cv::dnn::Net net = loadExample(model);
        std::ifstream testSet(sourceFile("plugin/example/test_set.txt"));
        cv::Mat_<float> image = randomDigit();
        int right = 0;
        int total = 0;
        for (int label = 0; testSet >> label; ++total) {
            std::for_each(image.begin(), image.end(), [&](float& pixel) { testSet >> pixel; });
            right += bestClasses(classify(net, image / 16), 1)[0] == label ? 1 : 0;
        }
        EXPECT_EQ(total, 360);
        // What train.py measures with ONNX Runtime.
        EXPECT_GE(right, 358) << model;
        EXPECT_TRUE(ranOnDevice(net));
        forwardAll(net, image);
        expectSteady(net, image, DNN_TARGET_OPENCL);
    }
}

} // namespace ocl4dnn::test
