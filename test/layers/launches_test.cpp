// How many launches the usual blocks take, counted from outside, with the conversions at both ends.
#include "test/layers/defined_layers.hpp"

namespace ocl4dnn::test {

using namespace defined;

/// Multiples of the kernels' vectors, and others.
class Launches : public testing::TestWithParam<int> {
protected:
    void start(const Shape& input) { net.spec.inputs = {randomArray(input, Type::F16).toMat()}; }

    int silu(int inputs, int outputs, int size, int from) {
        const int product = net.add(convolution(inputs, outputs, size), {from});
        return net.add(binary("mul"), {product, net.then(sigmoid())});
    }

    /// Checks the values too.
    int count(double tolerance = fp32Tolerance) {
        cv::dnn::Net built = net.spec.build();
        EXPECT_TRUE(isClose(Array(net.spec.run(built)[0]), net.values().back(), tolerance));
        EXPECT_TRUE(ranOnDevice(built));
        graph = describeGraph(built);
        return steadyLaunches(net.spec);
    }

    const int width = GetParam();
    DefinedNet net;
    std::string graph;
};

TEST_P(Launches, DenseBlock) {
    const int growth = width / 2;
    start({1, width, 9, 7});
    std::vector<int> features{net.then(convolution(width, width, 1))};
    for (int layer = 0; layer < 4; ++layer) {
        const int inputs = width + layer * growth;
        net.add(concat(1), features);
        net.then(batchNorm(inputs));
        net.then(relu());
        net.then(convolution(inputs, 2 * width, 1));
        net.then(batchNorm(2 * width));
        net.then(relu());
        features.push_back(net.then(convolution(2 * width, growth, 3)));
    }
    net.add(concat(1), features);
    net.then(convolution(width + 4 * growth, width, 1));
    EXPECT_LE(count(), 12) << graph;
}

TEST_P(Launches, SplitAndJoinStage) {
    start({2, width, 9, 7});
    const int both = silu(width, 2 * width, 1, 0);
    std::vector<int> parts{net.add(channels(0, width), {both}), net.add(channels(width, 2 * width), {both})};
    for (int bottleneck = 0; bottleneck < 2; ++bottleneck)
        parts.push_back(
            net.add(binary("add"), {parts.back(), silu(width, width, 3, silu(width, width, 3, parts.back()))}));
    silu(4 * width, width, 1, net.add(concat(1), parts));
    EXPECT_LE(count(), 8) << graph;
}

TEST_P(Launches, ConvNextBlocks) {
    if (!hasType("LayerNormalization"))
        GTEST_SKIP() << "this OpenCV has no LayerNormalization";
    start({1, width, 9, 7});
    int stream = net.then(convolution(width, width, 1));
    for (int block = 0; block < 3; ++block) {
        net.then(convolution(width, width, 7, 1, width));
        const int tokens = net.then(permute({0, 2, 3, 1}));
        const int scale = net.add(constant(randomMat({width, 1})), {});
        net.add(layerNorm(), {tokens, scale, net.add(constant(randomMat({width, 1})), {})});
        net.then(dense(width, 4 * width));
        net.then(pointwise({"Gelu"}, [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }));
        net.then(dense(4 * width, width));
        stream = net.add(binary("add"), {stream, net.then(permute({0, 3, 1, 2}))});
    }
    EXPECT_LE(count(), 15) << graph;
}

TEST_P(Launches, ScaledAttention) {
    start({2, 9, 21, width});
    const int queries = net.add(channels(0, 3), {0});
    const int values = net.add(channels(6, 9), {0});
    net.add(channels(3, 6), {0});
    net.add(matMul(), {queries, net.then(permute({0, 1, 3, 2}))});
    net.then(affine(0.25, 0));
    net.add(matMul(), {net.then(softmax(3)), values});
    net.then(permute({0, 2, 1, 3}));
    EXPECT_LE(count(), 2) << graph;
}

TEST_P(Launches, ConvolutionsInQdqForm) {
    start({1, width, 9, 7});
    for (int layer = 0; layer <= 4; ++layer) {
        if (layer > 0) {
            DefinedLayer product = convolution(width, width, 1);
            putWeightsOnAGrid(product.spec);
            net.then(product);
        }
        net.then(quantize(1.0 / 32, layer));
        net.then(dequantize(1.0 / 32, layer));
    }
    EXPECT_LE(count(0), 6) << graph;
    EXPECT_EQ(graph.find("constant:f32), then"), std::string::npos) << "a product has float weights:\n" << graph;
}

INSTANTIATE_TEST_SUITE_P(Widths, Launches, testing::Values(7, 18, 32), testing::PrintToStringParamName());

} // namespace ocl4dnn::test
