// Faults that users of OpenCV's own OpenCL layers have reported, by their number in opencv/opencv.
// 13916 is in plugin/models_test.cpp, 19605 and 20583 in plugin/threads_test.cpp, 24954 also in layers_test.cpp.
#include "test/support/nets.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

void checkAgainstDefinition(const ConvolutionCase& problem) {
    const auto pair = [](const Window::Triple& values) { return ints({values[1], values[2]}); };
    const Window& window = problem.window;
    const cv::Mat weights = randomMat(problem.weightShape());
    NetSpec spec{{randomMat(problem.in)}};
    spec.then({"Convolution",
               {{"num_output", problem.outputs},
                {"kernel_size", pair(window.size)},
                {"stride", pair(window.stride)},
                {"dilation", pair(window.dilation)},
                {"pad", pair(window.pad)}},
               {weights}});
    cv::dnn::Net net = spec.build();
    EXPECT_TRUE(isClose(Array(spec.run(net)[0]), problem.sums(Array(spec.inputs[0]), Array(weights)), fp32Tolerance));
    EXPECT_TRUE(ranOnDevice(net));
}

} // namespace

TEST(ReportedFaults, WeightPacking20615) {
    checkAgainstDefinition(ConvolutionCase::square({1, 96, 80, 80}, 24, 1));
}

TEST(ReportedFaults, FusionWithoutBias17953) {
    NetSpec spec{{randomMat({2, 16, 16, 16})}};
    spec.then(convolutionSpec(16, 16, 3, {}, false));
    spec.then({"ChannelsPReLU", {}, {randomMat({1, 16})}});
    expectMatchesCpu(spec);
}

TEST(ReportedFaults, FusionKeepsTheOperation17945) {
    for (const char* operation : {"prod", "max", "sum"}) {
        NetSpec spec{{randomMat({2, 8, 9, 9})}};
        spec.add({"Eltwise", {{"operation", operation}}}, {spec.then(convolutionSpec(8, 8, 3)), 0});
        spec.then({"ReLU"});
        expectMatchesCpu(spec);
    }
}

TEST(ReportedFaults, WideKernel24734) {
    checkAgainstDefinition({{1, 3, 224, 224}, 768, 1, {{1, 32, 32}, {1, 32, 32}}});
}

TEST(ReportedFaults, OddGeometry11993) {
    checkAgainstDefinition({{1, 6, 5, 6}, 9, 1, {{1, 3, 1}, {1, 1, 1}, {1, 2, 2}, {0, 0, 1}}, {0, 0, 1}});
}

TEST(ReportedFaults, ChangingShapes10970) {
    NetSpec spec{{cv::Mat()}};
    spec.then(convolutionSpec(4, 6, 3));
    spec.then({"ReLU"});
    cv::dnn::Net net = spec.build();
    for (const Shape& shape : std::vector<Shape>{{1, 4, 12, 12}, {5, 4, 12, 12}, {2, 4, 31, 17}, {1, 4, 12, 12}}) {
        spec.inputs[0] = randomMat(shape);
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST(ReportedFaults, BroadcastSumThenConcat24954) {
    NetSpec spec{{randomMat({2, 3, 4, 5}), randomMat({2, 3, 1, 1})}};
    spec.add({"Concat"}, {spec.add(binarySpec("add"), {0, {0, 1}}), 0});
    expectMatchesCpu(spec);
}

TEST(ReportedFaults, NothingIsPrinted15586And17656) {
    NetSpec spec{{randomMat({1, 5, 9, 9})}};
    spec.then(convolutionSpec(5, 7, 3));
    spec.then({"Softsign"});
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    cv::dnn::Net net = spec.build();
    spec.run(net);
    EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
    EXPECT_TRUE(ranOnDevice(net));
}

} // namespace ocl4dnn::test
