// ONNX's own cases, which test/models/conformance_cases.py writes to OCL4DNN_TEST_SUITE.
#include "plugin/onnx/model_file.hpp"
#include "test/support/nets.hpp"

#include <opencv2/core/utils/logger.hpp>

#include <filesystem>
#include <set>
#include <sys/wait.h>
#include <unistd.h>

namespace ocl4dnn::test {
namespace {

/// ONNX's own tolerance for floats. Integers must be equal.
std::string differenceOf(const cv::Mat& actual, const cv::Mat& expected) {
    if (actual.total() != expected.total() || (actual.total() > 1 && shapeOf(actual) != shapeOf(expected)))
        return "the shape is " + toString(shapeOf(actual)) + ", not " + toString(shapeOf(expected));
    if (expected.empty())
        return "";
    if (actual.type() == expected.type() &&
        std::memcmp(actual.data, expected.data, actual.total() * actual.elemSize()) == 0)
        return "";
    if (actual.type() == expected.type() && CV_IS_INT_TYPE(actual.type()) && actual.elemSize() == 8)
        return "the integers differ";
    const Array found(actual);
    const Array wanted(expected);
    const double share = CV_IS_INT_TYPE(expected.type()) ? 0 : expected.elemSize() == 2 ? 1e-2 : 1e-3;
    for (size_t i = 0; i < found.values.size(); ++i) {
        const double a = found.values[i];
        const double b = wanted.values[i];
        if (a != b && !(std::isnan(a) && std::isnan(b)) &&
            !(std::abs(a - b) <= 1e-5 + share * std::abs(b) && std::isfinite(b)))
            return cv::format("value %zu is %g, not %g", i, a, b);
    }
    return "";
}

/// Returns what is wrong, if anything.
std::string failureOf(const std::string& stem, int target, Report& layers) {
    const onnx::Model model = onnx::read(stem + ".onnx");
    const auto tensor = [&](const char* kind, size_t index) {
        return cv::dnn::readTensorFromONNX(stem + '.' + kind + std::to_string(index) + ".pb");
    };
    try {
        cv::dnn::Net net = cv::dnn::readNet(stem + ".onnx");
        net.setPreferableTarget(target);
        for (size_t i = 0; i < model.inputs.size(); ++i)
            net.setInput(tensor("input", i), model.inputs[i].name);
        std::vector<cv::Mat> outputs;
        net.forward(outputs, model.outputs);
        layers = report(net);
        for (size_t i = 0; i < outputs.size(); ++i)
            if (const std::string difference = differenceOf(outputs[i], tensor("output", i)); !difference.empty())
                return "output " + std::to_string(i) + ": " + difference;
        return "";
    } catch (const cv::Exception& error) {
        return error.err;
    }
}

/// In a process of its own, since OpenCV crashes on some cases.
int statusOnTheCpu(const std::string& stem) {
    const pid_t child = fork();
    if (Report layers; child == 0)
        _exit(failureOf(stem, DNN_TARGET_CPU, layers).empty() ? 0 : 1);
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

constexpr int parts = 8;

} // namespace

class Conformance : public testing::TestWithParam<int> {};

TEST_P(Conformance, WhatPassesOnTheCpuPassesOnOpenCL) {
    const char* suite = std::getenv("OCL4DNN_TEST_SUITE");
    if (suite == nullptr)
        GTEST_SKIP() << "OCL4DNN_TEST_SUITE is not set";
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    // A child has none of the pool's threads.
    cv::setNumThreads(0);
    const char* wanted = std::getenv("OCL4DNN_TEST_CASES");
    std::set<std::string> stems;
    for (const auto& entry : std::filesystem::directory_iterator(std::string(suite) + "/conformance"))
        if (entry.path().extension() == ".onnx" && entry.path().stem().string().rfind(wanted ? wanted : "", 0) == 0)
            stems.insert((entry.path().parent_path() / entry.path().stem()).string());
    int passing = 0;
    int onDevice = 0;
    int index = 0;
    for (const std::string& stem : stems) {
        Report layers;
        if (index++ % parts != GetParam())
            continue;
        if (settingOr("OCL4DNN_TEST_VERBOSE", 0) > 1)
            std::cout << stem << std::endl;
        const int status = statusOnTheCpu(stem);
        if (WIFSIGNALED(status))
            continue;
        const std::string failure = failureOf(stem, DNN_TARGET_OPENCL, layers);
        if (status != 0) {
            if (failure.rfind("output ", 0) == 0)
                std::cout << "  wrong on both targets: " << stem << ": " << failure << '\n';
            continue;
        }
        ++passing;
        EXPECT_EQ(failure, "") << stem;
        const auto host = std::find_if(layers.begin(), layers.end(), [](const LayerReport& layer) {
            return layer.place == Place::Host || layer.place == Place::Foreign;
        });
        onDevice += host == layers.end() ? 1 : 0;
        if (host != layers.end() && settingOr("OCL4DNN_TEST_VERBOSE", 0) != 0)
            std::cout << "  on the host: " << stem << ": " << host->type << ": " << host->reason << '\n';
    }
    std::cout << "  " << passing << " pass on the CPU, and " << onDevice << " of them need no layer on the host\n";
    // The share is 0.9 over all parts.
    EXPECT_GE(onDevice, 0.85 * passing);
}

INSTANTIATE_TEST_SUITE_P(Parts, Conformance, testing::Range(0, parts));

} // namespace ocl4dnn::test
