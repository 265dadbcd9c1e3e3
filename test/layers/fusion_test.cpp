#include "test/support/nets.hpp"

namespace ocl4dnn::test {
namespace {

/// Checks the values too.
int fusedLaunches(const NetSpec& spec, const std::vector<int>& wanted = {}) {
    expectMatchesCpu(spec, wanted);
    return steadyLaunches(spec, wanted);
}

NetSpec fusionInput() {
    return {{randomMat({2, 8, 7, 6})}};
}

} // namespace

TEST(Fusion, BatchNormScaleAndEveryListedActivation) {
    const std::vector<LayerSpec> activations{{"ReLU"},  {"ReLU", {{"negative_slope", 0.1}}},
                                             {"ReLU6"}, {"PReLU", {}, {randomMat({1, 8})}},
                                             {"TanH"},  {"Sigmoid"},
                                             {"Swish"}, {"HardSwish"},
                                             {"Mish"},  {"HardSigmoid"},
                                             {"ELU"},   {"Gelu"}};
    for (const LayerSpec& activation : activations) {
        if (!hasType(activation.type))
            continue;
        NetSpec spec = fusionInput();
        spec.then(convolutionSpec(1, 8, 3, {{"group", 8}}));
        spec.then(batchNormSpec(8));
        spec.then({"Scale", {{"bias_term", true}}, {randomMat({1, 8}), randomMat({1, 8})}});
        spec.then(activation);
        EXPECT_EQ(fusedLaunches(spec), 1) << activation.type;
    }
}

TEST(Fusion, ResidualBlocksWhoseBuffersAreReused) {
    NetSpec spec = fusionInput();
    int stream = spec.then(convolutionSpec(8, 8, 1));
    for (int block = 0; block < 3; ++block) {
        spec.add(convolutionSpec(8, 8, 3), {stream});
        spec.then({"ReLU"});
        spec.then(convolutionSpec(8, 8, 1));
        spec.add(binarySpec("add"), {spec.then(batchNormSpec(8)), stream});
        stream = spec.then({"ReLU"});
    }
    EXPECT_EQ(fusedLaunches(spec), 7);
}

TEST(Fusion, NetsOwnResidualFusionWithAReaderOfBothInputs) {
    for (const bool squares : {false, true}) {
        NetSpec spec = fusionInput();
        spec.add({"Eltwise"}, {spec.then(convolutionSpec(8, 8, 3)), 0});
        const int result = spec.then({"ReLU"});
        spec.add({"Eltwise", {{"operation", "prod"}}}, {result, squares ? result : 0});
        EXPECT_EQ(fusedLaunches(spec), 1);
    }
}

TEST(Fusion, AResidualThatIsOneOfSeveralOutputs) {
    for (const bool splits : {false, true}) {
        NetSpec spec = fusionInput();
        if (!splits)
            spec.inputs.push_back(randomMat(shapeOf(spec.inputs[0])));
        const int source = splits ? spec.add({"Split", {{"top_count", 2}}}, {0}) : 0;
        spec.add({"Eltwise"}, {spec.add(convolutionSpec(8, 8, 3), {source}), {source, 1}});
        spec.then({"ReLU"});
        EXPECT_LE(fusedLaunches(spec), splits ? 3 : 1);
    }
}

TEST(Fusion, SigmoidTimesInputAndChainsOfEltwiseLayers) {
    NetSpec spec = fusionInput();
    spec.add(binarySpec("mul"), {0, spec.then({"Sigmoid"})});
    EXPECT_EQ(fusedLaunches(spec), 1);
    spec.add(binarySpec("max"), {spec.then({"TanH"}), 0});
    spec.then(batchNormSpec(8));
    EXPECT_EQ(fusedLaunches(spec), 1);
}

TEST(Fusion, BiasGeluAndResidualAroundMatMul) {
    if (!hasType("MatMul"))
        GTEST_SKIP() << "this OpenCV has no MatMul";
    NetSpec spec{{randomMat({2, 9, 12})}};
    const auto affine = [&](int from, int inputs, int outputs) {
        const int product = spec.add({"MatMul", {}, {randomMat({inputs, outputs})}}, {from});
        return spec.add(binarySpec("add"), {spec.add({"Const", {}, {randomMat({1, outputs})}}, {}), product});
    };
    affine(0, 12, 20);
    spec.add(binarySpec("add"), {0, affine(spec.then({"Gelu"}), 20, 12)});
    EXPECT_EQ(fusedLaunches(spec), 2);
}

TEST(Fusion, AForeignLayerThatTakesAWaitingInputsBuffer) {
    NetSpec spec = fusionInput();
    const int shared = spec.then({"TanH"});
    const int other = spec.then({"Foreign"});
    const int waiting = spec.add(convolutionSpec(8, 8, 3), {shared});
    // Net gives this layer the buffer that the convolution has just read.
    const int intruder = spec.add({"Foreign"}, {other});
    spec.add(binarySpec("add"), {waiting, intruder});
    // Two kernels, and two copies that keep what Net's buffers lose.
    EXPECT_EQ(fusedLaunches(spec), 4);
}

TEST(Fusion, RequestedIntermediateOutputsKeepTheirValues) {
    NetSpec spec = fusionInput();
    const int convolution = spec.then(convolutionSpec(8, 8, 3));
    const int power = spec.then({"Power", {{"scale", 2.0}, {"shift", -0.5}}});
    const int relu = spec.then({"ReLU"});
    const int sum = spec.add(binarySpec("add"), {relu, 0});
    EXPECT_EQ(fusedLaunches(spec, {power, relu}), 2);
    EXPECT_EQ(fusedLaunches(spec, {convolution, relu, sum}), 3);
}

TEST(Fusion, ConvolutionsWriteIntoViewsOfADroppedConcat) {
    NetSpec spec{{randomMat({1, 4, 7, 5})}};
    const int first = spec.then(convolutionSpec(4, 3, 3));
    spec.add(convolutionSpec(1, 4, 3, {{"group", 4}}), {0});
    const int second = spec.then({"ReLU"});
    spec.add({"Concat"}, {first, second, spec.add(convolutionSpec(4, 5, 1), {0})});
    spec.then({"Flatten"});
    EXPECT_EQ(fusedLaunches(spec), 3);
    // The first two parts are now delivered twice.
    EXPECT_EQ(fusedLaunches(spec, {first, second, static_cast<int>(spec.layers.size())}), 5);
}

TEST(Fusion, ConstantsAndReshapesLaunchNothing) {
    NetSpec spec = fusionInput();
    const int constant = spec.add({"Const", {}, {randomMat({2, 8, 7, 6})}}, {});
    spec.add(binarySpec("add"), {0, spec.add(binarySpec("mul"), {constant, constant})});
    spec.then({"Reshape", {{"dim", ints({2, -1, 3})}}});
    spec.then({"Flatten"});
    EXPECT_EQ(fusedLaunches(spec), 1);
}

} // namespace ocl4dnn::test
