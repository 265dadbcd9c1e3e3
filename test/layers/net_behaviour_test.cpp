// What programs do with a cv::dnn::Net beside running it once.
#include "test/support/nets.hpp"

namespace ocl4dnn::test {
namespace {

NetSpec residualNet() {
    NetSpec spec{{randomMat({1, 8, 12, 12})}};
    const int stem = spec.then(convolutionSpec(8, 8, 1));
    spec.then(convolutionSpec(8, 8, 3));
    spec.then(batchNormSpec(8));
    spec.then({"ReLU"});
    const int shortcut = spec.add(convolutionSpec(8, 8, 1), {stem});
    spec.add(binarySpec("add"), {spec.add(convolutionSpec(8, 8, 1), {shortcut - 1}), shortcut});
    spec.then({"ReLU"});
    return spec;
}

} // namespace

TEST(NetBehaviour, TheCpuTargetFusesAsWithoutThePlugin) {
    const NetSpec spec = residualNet();
    std::array nets{spec.build(DNN_TARGET_CPU), spec.build(DNN_TARGET_CPU, Layers::OpenCVs)};
    EXPECT_TRUE(isClose(spec.run(nets[0])[0], spec.run(nets[1])[0], 0));
    std::array<std::vector<double>, 2> timings;
    for (size_t i = 0; i < 2; ++i) {
        nets[i].getPerfProfile(timings[i]);
        std::transform(timings[i].begin(), timings[i].end(), timings[i].begin(),
                       [](double ticks) { return ticks > 0; });
    }
    EXPECT_EQ(timings[0], timings[1]);
    EXPECT_GT(std::count(timings[0].begin(), timings[0].end(), 0), 0);
}

#if OCL4DNN_OPENCV_SINCE(8)
TEST(NetBehaviour, FieldsThatNetWritesReachOpenCVsLayer) {
    NetSpec spec{{randomMat({1, 16, 24, 24})}};
    spec.then(convolutionSpec(16, 16, 3));
    cv::dnn::Net net = spec.build(DNN_TARGET_CPU);
    net.getLayer(1);
    net.enableWinograd(false);
    EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], 0));
}
#endif

TEST(NetBehaviour, SwitchingTargetsAndFusion) {
    NetSpec spec{{randomMat({1, 8, 12, 12})}};
    spec.then(convolutionSpec(8, 8, 3));
    spec.then(batchNormSpec(8));
    spec.add({"Eltwise"}, {spec.then({"ReLU"}), 0});
    const cv::Mat expected = spec.reference()[0];
    cv::dnn::Net net = spec.build();
    for (const int target : {DNN_TARGET_OPENCL, DNN_TARGET_CPU, DNN_TARGET_OPENCL, DNN_TARGET_OPENCL_FP16}) {
        for (const bool fusion : {true, false}) {
            // OpenCV's CPU convolution keeps the weights that it has once fused.
            if (target == DNN_TARGET_CPU && !fusion)
                continue;
            net.setPreferableTarget(target);
            net.enableFusion(fusion);
            EXPECT_TRUE(isClose(spec.run(net)[0], expected,
                                target == DNN_TARGET_OPENCL_FP16 && keepsFp16() ? 1e-2 : fp32Tolerance));
            EXPECT_EQ(static_cast<bool>(ranOnDevice(net)), target != DNN_TARGET_CPU);
            EXPECT_EQ(report(net)[1].place == Place::Fused, fusion && target != DNN_TARGET_CPU);
        }
    }
}

TEST(NetBehaviour, WeightsChangedAfterLoadingAndAfterRunning) {
    NetSpec spec = residualNet();
    cv::dnn::Net net = spec.build();
    for (const int id : {1, 2, 3}) {
        cv::Mat& weights = spec.layers[id - 1].first.blobs[0];
        weights = randomMat(shapeOf(weights), -0.3, 0.3);
        net.getLayer(id)->blobs[0] = weights;
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance)) << "layer " << id;
    }
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(NetBehaviour, UMatsGoInAndOut) {
    const NetSpec spec = residualNet();
    cv::dnn::Net net = spec.build();
    cv::UMat input;
    spec.inputs[0].copyTo(input);
    net.setInput(input);
    std::vector<cv::UMat> outputs;
    net.forward(outputs);
    EXPECT_TRUE(isClose(outputs.at(0).getMat(cv::ACCESS_READ), spec.reference()[0], fp32Tolerance));
    EXPECT_TRUE(ranOnDevice(net));
}

// Large enough to be locked on a GPU with memory of its own.
TEST(NetBehaviour, LargeInputsAndOutputsArriveOnEveryForward) {
    NetSpec spec{{cv::Mat()}};
    spec.then({"AbsVal"});
    spec.then({"Permute", {{"order", ints({0, 1, 3, 2})}}});
    cv::dnn::Net net = spec.build();
    for (const int height : {301, 301, 301, 407, 407}) {
        spec.inputs[0] = randomMat({1, 3, height, 411});
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], 0));
    }
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(NetBehaviour, FlopsAndThePerfProfile) {
    const NetSpec spec = residualNet();
    cv::dnn::Net net = spec.build();
    const Shape shape = shapeOf(spec.inputs[0]);
    spec.run(net);
    EXPECT_EQ(net.getFLOPS(shape), spec.build(DNN_TARGET_CPU, Layers::OpenCVs).getFLOPS(shape));
    std::vector<double> timings;
    EXPECT_GT(net.getPerfProfile(timings), 0);
    EXPECT_EQ(timings.size(), spec.layers.size());
    EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
}

TEST(NetBehaviour, ALayerOutlivesItsNet) {
    const NetSpec spec = residualNet();
    cv::Ptr<cv::dnn::Layer> layer;
    {
        cv::dnn::Net net = spec.build();
        spec.run(net);
        layer = net.getLayer(2);
    }
    NetSpec alone{spec.inputs};
    alone.then(spec.layers[1].first);
    // Views that are not contiguous, into memory that the caller owns.
    const cv::Mat wide(Shape{1, 8, 12, 20}, CV_32F, cv::Scalar(0));
    const std::vector<cv::Range> ranges{cv::Range::all(), cv::Range::all(), cv::Range::all(), {3, 15}};
    {
        std::vector<cv::UMat> inputs{spec.inputs[0].getUMat(cv::ACCESS_READ)};
        std::vector<cv::UMat> outputs{wide.getUMat(cv::ACCESS_RW)(ranges)};
        std::vector<cv::UMat> internals;
        const ScopedOption strict("strict", "1");
        layer->forward(inputs, outputs, internals);
    }
    EXPECT_TRUE(isClose(wide(ranges).clone(), alone.reference()[0], fp32Tolerance));
}

TEST(NetBehaviour, WhatHasNoKernelRunsOnTheHostOrFailsInStrictMode) {
    NetSpec spec{{randomMat({1, 3, 4, 5})}};
    spec.then({"TanH"});
    spec.add({"Accum", {{"top_height", 8}, {"top_width", 10}}}, {1, 1});
    for (const int target : openCLTargets()) {
        cv::dnn::Net net = spec.build(target);
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], target == DNN_TARGET_OPENCL ? fp32Tolerance : 1e-2));
        EXPECT_EQ(report(net)[1].place, Place::Host);
        EXPECT_EQ(report(net)[1].reason, "the plugin has no kernel for this layer type");
        const ScopedOption strict("strict", "1");
        EXPECT_TRUE(throwsWith([&] { spec.run(net); }, {"\"layer2\"", "no kernel for this layer type"}));
    }
}

TEST(NetBehaviour, AnAccumOfSeveralImagesIsRefused) {
    NetSpec spec{{randomMat({2, 3, 4, 5})}};
    spec.add({"Accum"}, {0, 0});
    cv::dnn::Net net = spec.build();
    EXPECT_TRUE(throwsWith([&] { spec.run(net); }, {"ocl4dnn refuses a batch", "one at a time"}));
}

TEST(NetBehaviour, AForeignLayerIsReportedWithoutTheNetAndFailsStrictMode) {
    NetSpec spec{{randomMat({2, 3, 4, 5})}};
    spec.then({"TanH"});
    spec.then({"Foreign"});
    spec.then({"TanH"});
    cv::dnn::Net net = spec.build();
    spec.run(net);
    EXPECT_EQ(report().at(1).place, Place::Foreign);
    EXPECT_EQ(toJson(report()), toJson(report(net)));
    setOption(net, "strict", "1");
    EXPECT_TRUE(throwsWith([&] { spec.run(net); }, {"strict", "\"layer2\" (Foreign)"}));
}

TEST(NetBehaviour, RegionFollowsItsSuppressionThreshold) {
    NetSpec spec{{randomMat({1, 4, 5, 16}, -3, 3)}};
    spec.then({"Region",
               {{"classes", 3}, {"anchors", 2}, {"logistic", true}, {"nms_threshold", 0.0}},
               {randomMat({1, 4}, 2, 5)}});
    cv::dnn::Net net = spec.build();
    for (const float threshold : {0.0F, 0.3F, 0.0F}) {
        net.getLayer(1).dynamicCast<cv::dnn::RegionLayer>()->nmsThreshold = threshold;
        spec.layers[0].first.params.emplace_back("nms_threshold", double{threshold});
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
        EXPECT_EQ(report(net)[0].place, threshold > 0 ? Place::Host : Place::Device);
        EXPECT_EQ(report(net)[0].reason.find("box selection") == 0, threshold > 0);
    }
}

TEST(NetBehaviour, DetectionOutputSelectsBoxesOnTheHost) {
    NetSpec spec{{cv::Mat(), cv::Mat(), randomMat({1, 3, 5, 5}), randomMat({1, 3, 40, 40})}};
    const int priors = spec.add({"PriorBox", {{"min_size", 8.0}, {"variance", 0.1}}}, {{0, 2}, {0, 3}});
    const Params selection{{"num_classes", 2},    {"share_location", true},     {"background_label_id", 0},
                           {"keep_top_k", 20},    {"code_type", "CENTER_SIZE"}, {"confidence_threshold", 0.7},
                           {"nms_threshold", 0.4}};
    spec.add({"DetectionOutput", selection}, {spec.add({"TanH"}, {0}), {0, 1}, priors});
    cv::dnn::Net net = spec.build();
    for (const double most : {1.0, 0.1, 0.8, 1.0}) {
        spec.inputs[0] = randomMat({1, 100});
        spec.inputs[1] = randomMat({1, 50}, 0, most);
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
        EXPECT_TRUE(ranOnDevice(net, {"DetectionOutput"}));
        EXPECT_EQ(report(net).back().reason, "box selection stays with OpenCV");
    }
}

} // namespace ocl4dnn::test
