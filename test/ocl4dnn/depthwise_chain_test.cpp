#include "ocl4dnn/ops/depthwise_chain.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

double leaky(double value) {
    return value < 0 ? value / 4 : value;
}

Expr leakyOf(const Array& bias) {
    return call("rectify", {call("add", {Expr::sum(), bias.constant()}), 0.25F, -INFINITY, INFINITY});
}

/// Two leaky layers of the means of `images`, which `in` holds or will hold.
struct Gates {
    Gates(Harness& harness, const Tensor& in, const Array& images, int hidden, int outputs) {
        const int count = images.shape[0];
        const int pixels = elementCount(images.shape, 2, 4);
        const Array share = Array::generate({pixels, 1}, [&](const Shape&) { return 1.0 / pixels; });
        expected = referenceMatMul(images.reshaped({count, images.shape[1], pixels}), share)
                       .reshaped({count, images.shape[1]});
        std::vector<MatMul> layers;
        for (const int width : {hidden, outputs}) {
            const Array weights = randomArray({expected.shape[1], width});
            const Array bias = randomArray({width});
            const Array sums = referenceMatMul(expected, weights);
            layers.push_back({Tensor::slot(0, expected.shape, Type::F32), weights.constant(),
                              harness.output(sums.shape), leakyOf(bias)});
            expected = Array::generate(sums.shape, [&](const Shape& i) { return leaky(sums(i) + bias(i)); });
        }
        excitation = {in, layers[0], layers[1]};
    }

    Excitation excitation;
    Array expected;
};

struct ChainCase {
    ConvolutionCase first;
    int size;
    int stride;
    /// Of the excitation, if there is one.
    int hidden = 0;
    int dilation = 1;
    bool isChannelsLast = true;
};

void checkChain(Harness& harness, const ChainCase& problem, double tolerance = fp32Tolerance) {
    const Shape between = problem.first.outShape();
    ConvolutionCase second = ConvolutionCase::square(between, between[1], problem.size, problem.stride, between[1]);
    second.window.dilation = {1, problem.dilation, problem.dilation};
    const int reach = problem.size / 2 * problem.dilation;
    second.window.pad = {0, reach, reach - 1};
    second.padEnd = {0, reach + 1, reach + 1};
    SCOPED_TRACE(problem.first.describe() + ", then " + second.describe());
    const Array images = randomArray(problem.first.in);
    const Array weights = randomArray(problem.first.weightShape());
    const Array taps = randomArray(second.weightShape());
    const Array firstBias = randomArray({between[1], 1, 1});
    const Array secondBias = randomArray(firstBias.shape);
    const Array residual = randomArray(second.outShape());
    const auto activated = [](const Array& sums, const Array& bias) {
        return Array::generate(sums.shape, [&](const Shape& i) { return leaky(sums(i) + bias(i)); });
    };
    const Array filtered =
        activated(second.sums(activated(problem.first.sums(images, weights), firstBias), taps), secondBias);
    const Array expected = Array::generate(filtered.shape, [&](const Shape& i) { return filtered(i) + residual(i); });

    const bool last = problem.isChannelsLast;
    const auto input = [&](const Array& values) {
        return last ? harness.channelsLastInput(values) : harness.input(values);
    };
    const Tensor nowhere = Tensor::slot(0, between, Type::F32);
    const Tensor out = last ? harness.channelsLastOutput(expected.shape) : harness.output(expected.shape);
    DepthwiseChain chain{
        {input(images), weights.constant(), nowhere, problem.first.window, leakyOf(firstBias)},
        {nowhere, taps.constant(), out, second.window, call("add", {leakyOf(secondBias), input(residual)})}};
    std::optional<Gates> gates;
    if (problem.hidden > 0)
        chain.excitation = gates.emplace(harness, out, expected, problem.hidden, between[1]).excitation;
    ASSERT_TRUE(chain.hasKernel());
    planDepthwiseChain(harness.plan, chain);
    EXPECT_TRUE(isClose(harness.result(out), expected, tolerance));
    if (gates) {
        EXPECT_TRUE(isClose(harness.result(gates->excitation.second.out), gates->expected, tolerance));
    }
}

void checkOneKernel(Harness& harness, const ChainCase& problem, double tolerance = fp32Tolerance) {
    checkChain(harness, problem, tolerance);
    EXPECT_TRUE(harness.defines("PATCHES 1"));
    EXPECT_FALSE(harness.launches("depthwise") || harness.launches("squeeze"));
}

} // namespace

TEST(DepthwiseChain, EveryTileCrossesItsEdges) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness harness(true, {}, chooser);
        checkOneKernel(harness, {ConvolutionCase::square({2, 68, 13, 21}, 36, 1), 3, 1, 5});
    });
}

TEST(DepthwiseChain, EveryTileWithHalves) {
    if (!Device::current().mma)
        GTEST_SKIP() << "only the matrix units multiply halves";
    Settings settings;
    settings.precision = Precision::Fp16;
    forEachTile([&](const Plan::Chooser& chooser) {
        Harness harness(true, settings, chooser);
        checkOneKernel(harness, {ConvolutionCase::square({2, 72, 13, 21}, 36, 1), 3, 2, 5}, 2e-3);
    });
}

TEST(DepthwiseChain, TakesAnyWindowsAndLayouts) {
    for (const ChainCase& problem : std::vector<ChainCase>{
             {ConvolutionCase::square({1, 3, 23, 30}, 10, 3, 2), 3, 2, 3, 1, false},
             {ConvolutionCase::square({2, 6, 9, 7}, 7, 1), 5, 2},
             {ConvolutionCase::square({1, 4, 1, 40}, 18, 1), 3, 1, 0, 3},
             {ConvolutionCase::square({1, 70, 3, 2}, 5, 1), 5, 1},
         }) {
        Harness harness(false);
        checkOneKernel(harness, problem);
    }
}

TEST(DepthwiseChain, AWindowPastEveryTileGetsItsOwnKernel) {
    Harness harness;
    checkChain(harness, {ConvolutionCase::square({1, 4, 24, 24}, 8, 1), 3, 1, 2, 9});
    EXPECT_TRUE(harness.launches("depthwise") && harness.launches("squeeze"));
}

TEST(Excitation, TakesTwoLaunches) {
    for (const auto& [shape, hidden] :
         std::vector<std::pair<Shape, int>>{{{2, 37, 20, 17}, 5}, {{1, 40, 2, 2}, 256}, {{3, 4, 1, 1}, 1}}) {
        Harness harness;
        const Array images = randomArray(shape);
        const Gates gates(harness, harness.channelsLastInput(images), images, hidden, 260);
        ASSERT_TRUE(gates.excitation.hasKernels());
        planExcitation(harness.plan, gates.excitation);
        EXPECT_EQ(harness.plan.kernelNames(), (std::vector<std::string>{"squeeze", "excite"}));
        EXPECT_TRUE(isClose(harness.result(gates.excitation.second.out), gates.expected, fp32Tolerance));
    }
}

} // namespace ocl4dnn::test
