// Inputs that have failed on one kind of device. ctest also runs these on the spy's small one.
#include "test/layers/defined_layers.hpp"

#include <opencv2/core/ocl.hpp>

namespace ocl4dnn::test {

TEST(Devices, ADeconvolutionWhosePatchesAreLargerThanAnyBlob) {
    // The patches take 51 MB.
    NetSpec spec{{randomMat({1, 2, 230, 230})}};
    spec.then({"Deconvolution",
               {{"kernel_size", 9}, {"pad", 3}, {"stride", 2}, {"num_output", 3}},
               {randomMat({2, 3, 9, 9}), randomMat({1, 3})}});
    spec.then({"ReLU"});
    expectMatchesCpu(spec);
}

TEST(Devices, AnAttentionWhoseScoresAreLargerThanAnyBlob) {
    if (!hasType("Attention"))
        GTEST_SKIP() << "this OpenCV has no Attention";
    // The scores would take 36 MB.
    NetSpec spec{{randomMat({1, 3000, 4}), randomMat({4, 12}), randomMat({12, 1})}};
    spec.add({"Attention", {{"num_heads", 1}, {"qkv_hidden_sizes", ints({4, 4, 4})}}}, {0, {0, 1}, {0, 2}});
    expectMatchesCpu(spec);
}

TEST(Devices, BorrowedMemoryThatIsAlignedToOneFloatOnly) {
    cv::dnn::LayerParams params = defined::relu().spec.layerParams("relu");
    const cv::Ptr<cv::dnn::Layer> layer = cv::dnn::LayerFactory::createLayerInstance("ReLU", params);
    layer->preferableTarget = DNN_TARGET_OPENCL;
    const ScopedOption strict("strict", "1");
    cv::Mat memory = randomMat({2, 260});
    const cv::Mat values(1, 256, CV_32F, memory.ptr<float>(0) + 1);
    const cv::Mat results(1, 256, CV_32F, memory.ptr<float>(1) + 1);
    {
        std::vector<cv::UMat> inputs{values.getUMat(cv::ACCESS_READ)};
        std::vector<cv::UMat> outputs{results.getUMat(cv::ACCESS_RW)};
        std::vector<cv::UMat> none;
        layer->forward(cv::_InputArray(inputs), cv::_OutputArray(outputs), cv::_OutputArray(none));
    }
    EXPECT_TRUE(isClose(results, cv::max(values, 0), 0));
}

TEST(Devices, TokensThatHalvesCannotCountAreRefused) {
    if (!keepsFp16() || !hasType("Gather"))
        GTEST_SKIP() << "this needs the FP16 target, and Gather";
    NetSpec spec{{cv::Mat(1, 2, CV_32F, 2051)}};
    spec.add({"Gather", {{"axis", 0}}}, {spec.add({"Const", {}, {randomMat({3000, 4})}}, {}), 0});
    cv::dnn::Net net = spec.build(DNN_TARGET_OPENCL_FP16);
    EXPECT_TRUE(throwsWith([&] { spec.run(net); }, {"ocl4dnn refuses indices as halves", "use DNN_TARGET_OPENCL"}));
}

TEST(Devices, TheCpuTargetAfterFp16IsRightOrRefused11918) {
    if (!keepsFp16())
        GTEST_SKIP() << "this needs the FP16 target";
    NetSpec spec{{randomMat({1, 4, 6, 6})}};
    spec.then(convolutionSpec(4, 4, 3));
    cv::dnn::Net net = spec.build(DNN_TARGET_OPENCL_FP16);
    spec.run(net);
    net.setPreferableTarget(DNN_TARGET_CPU);
    try {
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], 1e-2));
    } catch (const cv::Exception& error) {
        EXPECT_NE(error.err.find("load the model again"), std::string::npos) << error.err;
    }
}

TEST(Devices, AWindowWithFewerAxesThanItsInputIsRefused) {
    NetSpec spec{{randomMat({1, 1, 8, 8, 8})}};
    spec.then(convolutionSpec(1, 2, 3));
    cv::dnn::Net net = spec.build();
    EXPECT_TRUE(throwsWith([&] { spec.run(net); }, {"3 spatial axes", "window has 2"}));
}

} // namespace ocl4dnn::test
