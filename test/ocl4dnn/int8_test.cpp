#include "ocl4dnn/ops/convolution.hpp"
#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

#include <cmath>

namespace ocl4dnn::test {
namespace {

/// Half of the multipliers are powers of two, which put many sums exactly between two steps.
struct Requantization {
    Array bias;
    Array multipliers;
    Array table = randomArray({256}, Type::I8);
    int zeroPoint = pick(-20, 20);
    bool usesTable = pick(0, 1) == 1;

    Requantization(int channels, int depth)
        : bias(randomArray({channels}, Type::I32, -5000, 5000)), multipliers(Shape{channels}) {
        for (double& multiplier : multipliers.values)
            multiplier = std::ldexp(pick(0, 1) == 0 ? 1 : rng().uniform(0.5F, 1.0F), -6 - std::ilogb(depth) / 2);
    }

    Expr formula(size_t laterAxes = 0) const {
        Shape shape = bias.shape;
        shape.resize(1 + laterAxes, 1);
        const Expr value =
            requantizedSum(bias.constant(Type::I32).reshaped(shape), multipliers.constant().reshaped(shape), zeroPoint);
        return usesTable ? call("lookup", {value, Expr::table(table.constant(Type::I8))}) : value;
    }

    Array apply(const Array& sums, size_t axis) const {
        return Array::generate(sums.shape, [&](const Shape& i) {
            const double value =
                referenceRequantize(sums(i), bias.values[i[axis]], multipliers.values[i[axis]], zeroPoint);
            return usesTable ? table.values[static_cast<int>(value) + 128] : value;
        });
    }
};

void checkInt8Convolution(Harness& harness, const ConvolutionCase& problem, bool channelsLast = false) {
    SCOPED_TRACE(problem.describe());
    const Array images = randomArray(problem.in, Type::I8);
    const Array weights = randomArray(problem.weightShape(), Type::I8);
    const Requantization requantization(problem.outputs, weights.shape[1] * problem.window.taps());
    const int fill = pick(-128, 127);
    const Tensor in = channelsLast ? harness.channelsLastInput(images, Type::I8) : harness.input(images, Type::I8);
    const Tensor out = channelsLast ? harness.channelsLastOutput(problem.outShape(), Type::I8)
                                    : harness.output(problem.outShape(), Type::I8);
    planConvolution(harness.plan, {in, weights.constant(Type::I8), out, problem.window,
                                   requantization.formula(problem.in.size() - 2), fill});
    EXPECT_TRUE(isClose(harness.result(out), requantization.apply(problem.sums(images, weights, fill), 1), 0));
}

/// The weights are [output][input], as a layer holds them.
Array runFullyConnected(Harness& harness, const Array& rows, const Array& weights, const Expr& formula) {
    const Tensor out = harness.output({rows.shape[0], weights.shape[0]}, Type::I8);
    planMatMul(harness.plan, {harness.input(rows, Type::I8), weights.constant(Type::I8).transposed(), out, formula});
    EXPECT_EQ(harness.plan.kernelNames().size(), 1U);
    return harness.result(out);
}

void checkInt8FullyConnected(Harness& harness, int m, int k, int n) {
    SCOPED_TRACE(toString({m, k, n}));
    const Array rows = randomArray({m, k}, Type::I8);
    const Array columns = randomArray({k, n}, Type::I8);
    const Requantization requantization(n, k);
    EXPECT_TRUE(isClose(runFullyConnected(harness, rows, Array(columns.toMat().t()), requantization.formula()),
                        requantization.apply(referenceMatMul(rows, columns), 1), 0));
}

std::string kernelName(const testing::TestParamInfo<Int8Kernel>& kernel) {
    return std::array{"auto", "portable", "khr_dot", "dp4a", "mma"}[kernel.index];
}

} // namespace

class Int8Product : public testing::TestWithParam<Int8Kernel> {
protected:
    void SetUp() override {
        const Device device = Device::current();
        const std::array present{true, true, device.khrDot, device.dp4a, device.mma};
        settings.int8Kernel = GetParam();
        if (!present[static_cast<size_t>(GetParam())]) {
            Harness harness(true, settings);
            EXPECT_TRUE(throwsWith([&] { checkInt8FullyConnected(harness, 9, 9, 9); }, {"forced", device.name}));
            GTEST_SKIP() << "the device lacks the instruction";
        }
    }

    Settings settings;
};

TEST_P(Int8Product, EveryTileIsBitExact) {
    forEachTile([&](const Plan::Chooser& chooser) {
        Harness harness(true, settings, chooser);
        checkInt8Convolution(harness, ConvolutionCase::square({2, 40, 12, 12}, 131, 3));
        Harness last(true, settings, chooser);
        checkInt8Convolution(last, ConvolutionCase::square({2, 48, 9, 9}, 132, 3), true);
    });
    forEachTile([&](const Plan::Chooser& chooser) {
        Harness harness(false, settings, chooser);
        checkInt8FullyConnected(harness, 131, 203, 261);
    });
}

TEST_P(Int8Product, RandomConvolutionsAreBitExact) {
    for (int trial = 0; trial < 25; ++trial) {
        Harness harness(trial % 2 == 0, settings);
        checkInt8Convolution(harness, ConvolutionCase::random(), trial % 3 != 0);
    }
}

TEST_P(Int8Product, FullyConnectedLayersAreBitExactInOneLaunch) {
    for (int trial = 0; trial < 16; ++trial) {
        const int step = trial % 2 == 0 ? 16 : 1;
        Harness harness(step == 16, settings);
        checkInt8FullyConnected(harness, oneOf<int>({1, 1, 7, 9, 40}), step * pick(1, 300 / step), pick(1, 70));
    }
}

TEST_P(Int8Product, TiesRoundToEven) {
    const Array rows = Array::generate({16, 1}, [](const Shape& i) { return 2 * i[0] - 15; });
    Harness harness(true, settings);
    const Expr halved = requantizedSum(Array({1}).constant(Type::I32), Array({1}, 0.5).constant(), 1);
    EXPECT_EQ(runFullyConnected(harness, rows, Array({1, 1}, 1), halved).values,
              (std::vector<double>{-7, -5, -5, -3, -3, -1, -1, 1, 1, 3, 3, 5, 5, 7, 7, 9}));
}

INSTANTIATE_TEST_SUITE_P(Kernels, Int8Product,
                         testing::Values(Int8Kernel::Auto, Int8Kernel::Portable, Int8Kernel::KhrDot, Int8Kernel::Dp4a,
                                         Int8Kernel::Mma),
                         kernelName);

TEST(Int8, FewChannelsNeedNoPacking) {
    ConvolutionCase problem = ConvolutionCase::square({2, 3, 24, 23}, 9, 7, 2);
    for (const int dilation : {1, 2}) {
        problem.window.dilation[2] = dilation;
        Harness harness(false);
        checkInt8Convolution(harness, problem);
        EXPECT_EQ(harness.plan.kernelNames().size(), 1U);
    }
}

TEST(Int8, DepthwiseIsBitExact) {
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square({2, 6, 21, 37}, 12, 3, 1, 6), ConvolutionCase::square({1, 5, 9, 9}, 5, 5, 2, 5)}) {
        Harness harness(false, {}, {}, withComputeUnits(1));
        checkInt8Convolution(harness, problem);
        EXPECT_EQ(harness.plan.kernelNames(), std::vector<std::string>{"depthwise"});
    }
}

TEST(Int8, DepthwiseInQuadsIsBitExact) {
    Harness harness(true, {}, {}, withComputeUnits(1));
    checkInt8Convolution(harness, ConvolutionCase::square({1, 3, 81, 72}, 3, 3, 1, 3));
    EXPECT_TRUE(harness.defines("COLUMNS 4"));
}

TEST(Int8, ABiasAtTheEndOfTheRangeDoesNotWrap) {
    const cv::Mat bias = cv::Mat_<int>({1, 2}, {INT_MAX, INT_MIN});
    const Array weights(cv::Mat(cv::Mat_<int>({2, 1}, {127, -128})));
    Harness harness;
    const Expr formula = requantizedSum(Tensor::constant(bias), Array({2}, 0x1p-25).constant(), 0);
    EXPECT_EQ(runFullyConnected(harness, Array({1, 1}, 127), weights, formula).values, (std::vector<double>{64, -64}));
}

TEST(Int8, TheLargestSumRunsAndTheNextIsRefused) {
    const int longest = INT_MAX / (128 * 128);
    const Expr formula = requantizedSum(Array({1}).constant(Type::I32), Array({1}, 0x1p-25).constant(), 0);
    Harness fits;
    EXPECT_EQ(runFullyConnected(fits, Array({1, longest}, -128), Array({1, longest}, -128), formula).values[0], 64);
    Harness overflows;
    const Array row({1, longest + 1}, -128);
    EXPECT_TRUE(throwsWith([&] { runFullyConnected(overflows, row, row, formula); }, {"2147483648", "int32"}));
}

} // namespace ocl4dnn::test
