#include "test/support/nets.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

constexpr double unitStep = 1;

Params quantization(Params more = {}) {
    more.insert(more.begin(),
                {{"scales", unitStep}, {"zeropoints", 0}, {"input_scale", 0.04}, {"input_zeropoint", -7}});
    return more;
}

/// Takes whole numbers from -128 to 127. Layer 1 is their int8 form.
NetSpec int8Net(const Shape& shape = {2, 6, 8, 10}) {
    NetSpec spec{{randomArray(shape, Type::I8).toMat()}};
    spec.then({"Quantize", quantization(), {}, CV_8S});
    return spec;
}

LayerSpec int8Weighted(const char* type, const Shape& weights, Params params) {
    params.emplace_back("num_output", weights[0]);
    return {type,
            quantization(params),
            {randomArray(weights, Type::I8).toMat(Type::I8),
             randomArray({1, weights[0]}, Type::I32, -900, 900).toMat(Type::I32),
             randomMat({1, weights[0]}, 1e-4, 2e-3)},
            CV_8S};
}

LayerSpec int8Convolution() {
    return int8Weighted("ConvolutionInt8", {6, 6, 3, 3}, {{"kernel_size", 3}, {"pad", 1}});
}

LayerSpec int8Table() {
    return {"TanHInt8", quantization(), {randomArray({1, 256}, Type::I8).toMat(Type::I8)}, CV_8S};
}

LayerSpec int8Eltwise(const char* operation) {
    Params params{{"operation", operation}, {"offset", 1.3}, {"input_zeropoints", ints({3, -5})}};
    if (std::string(operation) != "max")
        params.emplace_back("coeff", operation[0] == 's' ? reals({0.61, 0.33}) : reals({0.11, 0.07}));
    return {"EltwiseInt8", quantization(params), {}, CV_8S};
}

void expectWithinOneStep(const NetSpec& spec) {
    SCOPED_TRACE(spec.layers.back().first.type);
    const cv::Mat expected = spec.reference()[0];
    cv::dnn::Net net = spec.build();
    const cv::Mat actual = spec.run(net)[0];
    ASSERT_EQ(actual.type(), expected.type());
    EXPECT_LE(cv::norm(actual, expected, cv::NORM_INF), 1);
    EXPECT_GT(cv::norm(expected, cv::NORM_INF), 10);
    EXPECT_TRUE(ranOnDevice(net));
}

testing::AssertionResult isRefused(const LayerSpec& layer, const std::vector<std::string>& parts,
                                   const Shape& input = {2, 6, 8, 10}) {
    NetSpec spec = int8Net(input);
    spec.then(layer);
    std::vector<std::string> named = parts;
    named.emplace_back("\"layer2\"");
    return throwsWith(
        [&] {
            cv::dnn::Net net = spec.build();
            spec.run(net);
        },
        named);
}

} // namespace

TEST(Int8Layers, EveryOtherLayerIsWithinOneStepOfTheCpu) {
    const Params scaleInputs{{"input_scales", reals({0.5})}, {"input_zeropoints", ints({4})}, {"bias_term", true}};
    const Params softmax{{"scales", 1.0 / 256}, {"zeropoints", -128}, {"axis", 1}};
    const cv::Mat exponentials =
        Array::generate({1, 256}, [](const Shape& i) { return std::exp(0.04 * (i[1] - 255)); }).toMat();
    std::vector<LayerSpec> layers{
        int8Convolution(),
        int8Weighted("InnerProductInt8", {7, 80}, {{"axis", 2}}),
        int8Table(),
        {"PoolingInt8", quantization({{"pool", "max"}, {"kernel_size", 3}, {"stride", 2}})},
        {"PoolingInt8", quantization({{"pool", "ave"}, {"kernel_size", 3}, {"pad", 1}, {"multiplier", 1.7}})},
        {"PoolingInt8", quantization({{"pool", "ave"}, {"global_pooling", true}, {"multiplier", 3.0}})},
        {"BatchNormInt8", quantization(), {randomMat({1, 6}, -30, 30), randomMat({1, 6}, -9, 9)}},
        {"ScaleInt8", quantization(scaleInputs), {randomMat({1, 6}), randomMat({1, 6}, -9, 9)}},
        {"SoftmaxInt8", quantization(softmax), {exponentials}},
        {"Requantize", {{"scale", 0.7}, {"shift", 3.2}}},
        {"PermuteInt8", {{"order", ints({0, 2, 3, 1})}}},
        {"SliceInt8", {{"begin", ints({0, 1, 2})}, {"end", ints({2, 5, 7})}}},
        {"PaddingInt8", {{"paddings", ints({0, 0, 0, 0, 1, 2, 2, 1})}, {"value", -7}}},
        {"ResizeInt8", {{"interpolation", "nearest"}, {"zoom_factor", 2}}},
        {"ResizeInt8", {{"interpolation", "bilinear"}, {"zoom_factor", 3}}},
        {"ShuffleChannelInt8", {{"group", 2}}},
        {"ReorgInt8"},
        {"FlattenInt8"},
    };
    for (LayerSpec& layer : layers) {
        NetSpec spec = int8Net();
        layer.depth = CV_8S;
        spec.then(layer);
        expectWithinOneStep(spec);
    }
    const LayerSpec product{
        "ScaleInt8",
        quantization({{"axis", 0}, {"input_scales", reals({0.1, 0.1})}, {"input_zeropoints", ints({4, 0})}}),
        {},
        CV_8S};
    for (const LayerSpec& layer :
         {int8Eltwise("sum"), int8Eltwise("prod"), int8Eltwise("max"), LayerSpec{"ConcatInt8", {}, {}, CV_8S}}) {
        NetSpec spec = int8Net();
        spec.add(layer, {spec.then(int8Table()), 1});
        expectWithinOneStep(spec);
    }
    NetSpec spec = int8Net();
    spec.add(product,
             {1, spec.then({"PoolingInt8", quantization({{"pool", "max"}, {"global_pooling", true}}), {}, CV_8S})});
    expectWithinOneStep(spec);
}

TEST(Int8Layers, TheFusedSumAndTableGiveTheUnfusedBits) {
    NetSpec spec = int8Net();
    spec.add(int8Eltwise("sum"), {1, spec.then(int8Convolution())});
    spec.then(int8Table());
    cv::dnn::Net net = spec.build();
    const cv::Mat fused = spec.run(net)[0];
    EXPECT_EQ(report(net)[1].fused, (std::vector<std::string>{"layer3", "layer4"}));
    net.enableFusion(false);
    EXPECT_TRUE(isClose(fused, spec.run(net)[0], 0));
}

TEST(Int8Layers, QuantizeAndDequantizeFollowOnnx) {
    const bool perAxis = OCL4DNN_OPENCV_SINCE(7);
    const std::vector<double> scales = perAxis ? std::vector<double>{0.5, 2, 0.25} : std::vector<double>{0.5};
    const std::vector<int> zeroPoints = perAxis ? std::vector<int>{3, -9, 100} : std::vector<int>{3};
    const Params params{{"is1D", perAxis}, {"axis", 1}, {"scales", reals(scales)}, {"zeropoints", ints(zeroPoints)}};
    // Eighths, so that many values are exact ties.
    const Array values(randomArray({2, 3, 4, 5}, Type::I32, -600, 600).toMat() / 8);
    NetSpec spec{{values.toMat()}};
    spec.then({"Quantize", params, {}, CV_8S});
    spec.then({"Dequantize", params});
    const auto axis = [&](const Shape& i) { return perAxis ? i[1] : 0; };
    const Array steps = Array::generate(values.shape, [&](const Shape& i) {
        return referenceRequantize(values(i), 0, 1 / scales[axis(i)], zeroPoints[axis(i)]);
    });
    for (const int target : openCLTargets()) {
        cv::dnn::Net net = spec.build(target);
        const std::vector<cv::Mat> outputs = spec.run(net, {1, 2});
        EXPECT_TRUE(isClose(Array(outputs[0]), steps, 0));
        EXPECT_TRUE(
            isClose(Array(outputs[1]),
                    Array::generate(values.shape,
                                    [&](const Shape& i) { return (steps(i) - zeroPoints[axis(i)]) * scales[axis(i)]; }),
                    0));
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST(Int8Layers, NetQuantizeWithAFloatLayerBetween) {
    NetSpec spec{{randomMat({2, 4, 10, 10})}};
    spec.then(convolutionSpec(4, 8, 3));
    spec.then(batchNormSpec(8));
    const int shortcut = spec.then({"ReLU"});
    spec.then(convolutionSpec(1, 8, 3, {{"group", 8}}));
    spec.add({"Eltwise"}, {spec.then({"Swish"}), shortcut});
    spec.then({"LRN", {{"alpha", 0.1}}});
    spec.then({"Pooling", {{"pool", "ave"}, {"kernel_size", 2}, {"stride", 2}}});
    spec.then({"InnerProduct", {{"num_output", 20}}, {randomMat({20, 200}), randomMat({1, 20})}});
    cv::dnn::Net net = spec.build(DNN_TARGET_CPU).quantize(spec.inputs, CV_32F, CV_32F);
    net.setPreferableTarget(DNN_TARGET_OPENCL);
    net.setInput(spec.inputs[0]);
    EXPECT_TRUE(isClose(net.forward(), spec.reference()[0], 0.05));
    EXPECT_TRUE(ranOnDevice(net));
    EXPECT_EQ(report(net)[1].type, "ConvolutionInt8");
}

TEST(Int8Layers, BadParametersAreRefusedByName) {
    for (const LayerSpec& good : {int8Convolution(), int8Weighted("InnerProductInt8", {6, 480}, {})}) {
        const auto with = [&](const Param& param) {
            LayerSpec layer = good;
            layer.params.push_back(param);
            return layer;
        };
        EXPECT_TRUE(isRefused(with({"zeropoints", 200}), {"zero point is 200"}));
        EXPECT_TRUE(isRefused(with({"input_zeropoint", -129}), {"zero point is -129"}));
        EXPECT_TRUE(isRefused(with({"scales", 0.0}), {"scale is 0"}));
        EXPECT_TRUE(isRefused(with({"input_scale", HUGE_VAL}), {"scale is inf"}));
        LayerSpec layer = good;
        layer.blobs[2] = randomMat({1, 5});
        EXPECT_TRUE(isRefused(layer, {"multipliers is 5", "outputs is 6"}));
        layer = good;
        layer.blobs[1] = cv::Mat::zeros(1, 4, CV_32S);
        EXPECT_TRUE(isRefused(layer, {"[1,4]", "num_output=6"}));
    }
    const Shape longRow{1, 200000};
    LayerSpec overflowing = int8Weighted("InnerProductInt8", longRow, {});
    overflowing.blobs[0] = 127;
    EXPECT_TRUE(isRefused(overflowing, {"int32"}, longRow));
}

} // namespace ocl4dnn::test
