#include "ocl4dnn/ops/convolution.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

#include <cmath>

namespace ocl4dnn::test {
namespace {

size_t chooseWinograd(const Choice& choice) {
    return choice.candidates.back() == "winograd" ? 1 : 0;
}

Shape perChannelShape(const Shape& out) {
    Shape shape(out.size() - 1, 1);
    shape[0] = out[1];
    return shape;
}

/// prelu(scale * convolution + bias + residual)
void checkConvolution(Harness& harness, const ConvolutionCase& problem, Type type = Type::F32,
                      double tolerance = fp32Tolerance, bool constantWeights = true) {
    SCOPED_TRACE(problem.describe());
    const Shape shape = problem.outShape();
    const Array images = randomArray(problem.in, type);
    const Array weights = randomArray(problem.weightShape(), type);
    const Array residual = randomArray(shape, type);
    const Array scale = randomArray(perChannelShape(shape));
    const Array bias = randomArray(scale.shape);
    const Array slope = randomArray(scale.shape);

    const Tensor out = harness.output(shape, type);
    const Expr affine = call("add", {call("mul", {Expr::sum(), scale.constant()}), bias.constant()});
    const Expr sum = call("add", {harness.input(residual, type), affine});
    planConvolution(harness.plan,
                    {harness.input(images, type), constantWeights ? weights.constant() : harness.input(weights, type),
                     out, problem.window},
                    Epilogue(call("rectify", {sum, slope.constant(), -INFINITY, INFINITY}), out, 1));
    const Array sums = problem.sums(images, weights);
    const Array expected = Array::generate(shape, [&](const Shape& i) {
        const double value = scale(i) * sums(i) + bias(i) + residual(i);
        return value < 0 ? value * slope(i) : value;
    });
    EXPECT_TRUE(isClose(harness.result(out), expected, tolerance));
}

/// The output lies at another offset than its branch, x * sigmoid(1.5 x).
void checkBranch(Harness& harness, const ConvolutionCase& problem, double tolerance = fp32Tolerance) {
    SCOPED_TRACE(problem.describe());
    const Array images = randomArray(problem.in);
    const Array weights = randomArray(problem.weightShape());
    const Tensor out = harness.output(problem.outShape());
    const Tensor copy = harness.output(out.shape);
    const Tensor branch = harness.plan.scratch(out.shape, Type::F32);
    Epilogue epilogue(Expr::sum(), out, 1);
    epilogue.addBranch(call("mul", {Expr::sum(), call("sigmoid", {call("mul", {Expr::sum(), 1.5F})})}), branch);
    planConvolution(harness.plan, {harness.input(images), weights.constant(), out, problem.window}, epilogue);
    planAssign(harness.plan, copy, branch);
    const Array sums = problem.sums(images, weights);
    EXPECT_TRUE(isClose(harness.result(out), sums, tolerance));
    const auto gated = [&](const Shape& i) { return sums(i) / (1 + std::exp(-1.5 * sums(i))); };
    EXPECT_TRUE(isClose(harness.result(copy), Array::generate(out.shape, gated), tolerance));
}

void checkNonFinite(Harness& harness, const ConvolutionCase& problem) {
    Array images = randomArray(problem.in);
    images.values[0] = NAN;
    images.values[500] = INFINITY;
    images.values.back() = -INFINITY;
    const Array weights = randomArray(problem.weightShape());
    const Tensor out = harness.output(problem.outShape());
    planConvolution(harness.plan, {harness.input(images), weights.constant(), out, problem.window},
                    Epilogue(Expr::sum(), out, 1));
    EXPECT_TRUE(isClose(harness.result(out), problem.sums(images, weights), fp32Tolerance));
}

} // namespace

TEST(Convolution, EveryTileCrossesItsEdges) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness harness(true, {}, chooser, withComputeUnits(256));
        checkConvolution(harness, ConvolutionCase::square({2, 32, 9, 9}, 130, 3));
    });
}

TEST(Convolution, EveryTileOnMatrixUnitDevices) {
    if (!Device::current().mma)
        GTEST_SKIP() << "the device has no matrix units";
    for (const Precision precision : {Precision::Fp32, Precision::Fp16}) {
        for (const ConvolutionCase& problem : {ConvolutionCase::square({2, 3, 24, 23}, 70, 7, 2),
                                               ConvolutionCase::square({3, 144, 10, 10}, 140, 1, 1, 2),
                                               ConvolutionCase::square({2, 64, 19, 19}, 40, 3, 2)}) {
            forEachTile([&](const Plan::Chooser& chooser) {
                Harness harness(true, {precision}, chooser);
                checkConvolution(harness, problem, Type::F32,
                                 precision == Precision::Fp32 ? fp32Tolerance : fp16Tolerance);
            });
        }
    }
}

TEST(Convolution, RandomGeometries) {
    for (int trial = 0; trial < 60; ++trial) {
        Harness harness(trial % 2 == 0);
        checkConvolution(harness, ConvolutionCase::random(), Type::F32, fp32Tolerance, trial % 5 != 0);
    }
}

TEST(Convolution, RandomGeometriesInFp16Precision) {
    if (!Device::current().mma || currentSettings().floatKernel == FloatKernel::Portable)
        GTEST_SKIP() << "the matrix units are missing or switched off";
    const Plan::Chooser halves = [](const Choice& choice) {
        const auto isHalf = [](const std::string& name) { return name.rfind("half", 0) == 0; };
        return std::find_if(choice.candidates.begin(), choice.candidates.end(), isHalf) - choice.candidates.begin();
    };
    for (int trial = 0; trial < 40; ++trial) {
        Harness harness(trial % 2 == 0, {Precision::Fp16}, halves);
        checkConvolution(harness, ConvolutionCase::random(), Type::F32, fp16Tolerance, trial % 5 != 0);
    }
}

TEST(Convolution, Winograd) {
    for (int trial = 0; trial < 6; ++trial) {
        ConvolutionCase problem =
            ConvolutionCase::square({pick(1, 3), pick(64, 80), pick(3, 13), 4 * pick(1, 3)}, pick(64, 70), 3);
        if (trial % 2 == 1)
            problem.window.pad = {0, pick(0, 2), pick(0, 2)};
        Harness harness(trial % 2 == 0, {}, chooseWinograd);
        checkConvolution(harness, problem);
        EXPECT_TRUE(harness.launches("winograd_output"));
    }
    Harness harness(true, {}, chooseWinograd);
    checkNonFinite(harness, ConvolutionCase::square({1, 64, 12, 12}, 64, 3));
    EXPECT_TRUE(harness.launches("winograd_output"));
}

TEST(Convolution, EveryAlgorithmStoresABranch) {
    for (const bool aligned : {true, false}) {
        Harness transformed(aligned, {}, chooseWinograd);
        checkBranch(transformed, ConvolutionCase::square({1, 64, 5, 8}, 64, 3));
        EXPECT_TRUE(transformed.launches("winograd_output"));
        Harness depthwise(aligned, {}, {}, withComputeUnits(1));
        checkBranch(depthwise, ConvolutionCase::square({1, 3, 81, 72}, 3, 3, 1, 3));
    }
    forEachTile([](const Plan::Chooser& chooser) {
        Harness harness(true, {}, chooser, withComputeUnits(256));
        checkBranch(harness, ConvolutionCase::square({2, 32, 6, 6}, 20, 3));
    });
}

TEST(Convolution, PointwiseIsOneLaunchAtAnyStride) {
    for (const int stride : {1, 2, 3}) {
        Harness harness(true, {}, {}, withComputeUnits(1));
        checkConvolution(harness, ConvolutionCase::square({2, 27, 12, 12}, 35, 1, stride));
        EXPECT_EQ(harness.plan.kernelNames().size(), 1U);
    }
}

TEST(Convolution, DepthwiseIsOneLaunch) {
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square({2, 6, 45, 37}, 6, 3, 1, 6), ConvolutionCase::square({2, 6, 21, 37}, 12, 3, 2, 6),
          ConvolutionCase::square({1, 5, 23, 19}, 15, 5, 1, 5), ConvolutionCase::square({1, 4, 7, 7}, 4, 5, 2, 4),
          ConvolutionCase::square({1, 3, 12, 11}, 3, 9, 1, 3)}) {
        Harness harness(false, {}, {}, withComputeUnits(1));
        checkConvolution(harness, problem);
        EXPECT_EQ(harness.plan.kernelNames(), std::vector<std::string>{"depthwise"});
    }
}

TEST(Convolution, LargeDepthwiseInQuads) {
    const Shape even{1, 3, 81, 72};
    const Shape strided{1, 8, 83, 104};
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square(even, 6, 3, 1, 3), ConvolutionCase::square(strided, 8, 3, 2, 8),
          ConvolutionCase{even, 3, 3, {{1, 1, 7}, {1, 1, 1}, {1, 1, 1}, {0, 0, 6}}, {0, 0, 4}},
          ConvolutionCase{strided, 8, 8, {{1, 2, 2}, {1, 1, 2}, {1, 1, 1}, {0, 0, 0}}, {0, 1, 8}}}) {
        for (const Type type : {Type::F32, Type::F16}) {
            Harness harness(true, {}, {}, withComputeUnits(1));
            checkConvolution(harness, problem, type, toleranceFor(type));
            EXPECT_TRUE(harness.defines("COLUMNS 4"));
        }
    }
    Harness unaligned(false, {}, {}, withComputeUnits(1));
    checkConvolution(unaligned, ConvolutionCase::square(even, 3, 3, 1, 3));
    EXPECT_TRUE(unaligned.defines("STRIP 8"));
}

TEST(Convolution, HalvesNeedNoConversionPass) {
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square({2, 16, 8, 8}, 20, 1), ConvolutionCase::square({1, 5, 9, 7}, 9, 3),
          ConvolutionCase::square({1, 8, 9, 9}, 8, 3, 1, 8)}) {
        Harness harness(true, {}, {}, withComputeUnits(1));
        checkConvolution(harness, problem, Type::F16, fp16Tolerance);
        EXPECT_EQ(harness.plan.kernelNames().size(), 1U);
    }
}

TEST(Convolution, NanAndInfinityReachOnlyTheirWindows) {
    for (const int groups : {1, 32}) {
        Harness harness;
        checkNonFinite(harness, ConvolutionCase::square({1, 32, 12, 12}, 32, 3, 1, groups));
    }
}

TEST(Convolution, Transposed) {
    for (int trial = 0; trial < 12; ++trial) {
        const int groups = pick(1, 2);
        const int inputs = pick(1, 20);
        const int outputs = pick(1, 9);
        const Window window{
            {1, pick(2, 4), pick(2, 4)}, {1, pick(1, 3), pick(1, 3)}, {1, 1, 1}, {0, pick(0, 1), pick(0, 1)}};
        const Array images = randomArray({2, groups * inputs, pick(3, 9), pick(3, 9)});
        const Array weights = randomArray({groups * inputs, outputs, window.size[1], window.size[2]});
        Shape shape{2, groups * outputs};
        for (const int axis : {1, 2})
            shape.push_back(static_cast<int>(window.extent(axis, images.shape[1 + axis])) - 2 * window.pad[axis] +
                            pick(0, window.stride[axis] - 1));
        Array expected(shape, 0.25);
        Array::generate(images.shape, [&](const Shape& i) {
            for (int k = 0; k < outputs * window.taps(); ++k)
                if (const auto to = tapPosition(window, shape, i, k % window.taps()))
                    expected.values[((i[0] * shape[1] + i[1] / inputs * outputs + k / window.taps()) * shape[2] +
                                     (*to)[2]) *
                                        shape[3] +
                                    (*to)[3]] += images(i) * weights.values[i[1] * outputs * window.taps() + k];
            return 0;
        });
        Harness harness(false);
        const Tensor out = harness.output(shape);
        planTransposedConvolution(harness.plan, {harness.input(images), weights.constant(), out, window},
                                  Epilogue(call("add", {Expr::sum(), 0.25F}), out, 1));
        EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
    }
}

} // namespace ocl4dnn::test
