#include "ocl4dnn/ops/convolution.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

#include <cmath>

namespace ocl4dnn::test {
namespace {

Shape perChannelShape(const Shape& out) {
    Shape shape(out.size() - 1, 1);
    shape[0] = out[1];
    return shape;
}

struct Variant {
    Type type = Type::F32;
    double tolerance = fp32Tolerance;
    bool constantWeights = true;
    bool readsChannelsLast = false;
    bool writesChannelsLast = false;
    bool hasPrologue = false;
};

Variant channelsLast(double tolerance = fp32Tolerance) {
    return {Type::F32, tolerance, true, true, true};
}

/// prelu(scale * convolution + bias + residual), of the input or of max(gate * input + 0.25, 0)
void checkConvolution(Harness& harness, const ConvolutionCase& problem, const Variant& variant = {}) {
    SCOPED_TRACE(problem.describe());
    const Type type = variant.type;
    const Shape shape = problem.outShape();
    Array images = randomArray(problem.in, type);
    const Array weights = randomArray(problem.weightShape(), type);
    const Array residual = randomArray(shape, type);
    const Array scale = randomArray(perChannelShape(shape));
    const Array bias = randomArray(scale.shape);
    const Array slope = randomArray(scale.shape);
    const auto input = [&](const Array& values, bool last) {
        return last ? harness.channelsLastInput(values, type) : harness.input(values, type);
    };

    const Tensor out =
        variant.writesChannelsLast ? harness.channelsLastOutput(shape, type) : harness.output(shape, type);
    const Expr affine = call("add", {call("mul", {Expr::sum(), scale.constant()}), bias.constant()});
    const Expr sum = call("add", {input(residual, variant.writesChannelsLast), affine});
    Convolution convolution{input(images, variant.readsChannelsLast),
                            variant.constantWeights ? weights.constant() : harness.input(weights, type), out,
                            problem.window, call("rectify", {sum, slope.constant(), -INFINITY, INFINITY})};
    if (variant.hasPrologue) {
        Shape gateShape(problem.in.size(), 1);
        std::copy_n(problem.in.begin(), 2, gateShape.begin());
        const Array gate = randomArray(gateShape);
        const Expr gated = call("mul", {Expr::sum(), harness.input(gate).broadcast(problem.in)});
        convolution.prologue = call("max", {call("add", {gated, 0.25F}), 0.0F});
        ASSERT_TRUE(convolution.takesPrologue(convolution.prologue));
        images = Array::generate(problem.in, [&](const Shape& i) { return std::max(gate(i) * images(i) + 0.25, 0.0); });
    }
    planConvolution(harness.plan, convolution);
    const Array sums = problem.sums(images, weights);
    const Array expected = Array::generate(shape, [&](const Shape& i) {
        const double value = scale(i) * sums(i) + bias(i) + residual(i);
        return value < 0 ? value * slope(i) : value;
    });
    EXPECT_TRUE(isClose(harness.result(out), expected, variant.tolerance));
}

void checkNonFinite(Harness& harness, const ConvolutionCase& problem) {
    Array images = randomArray(problem.in);
    images.values[0] = NAN;
    images.values[500] = INFINITY;
    images.values.back() = -INFINITY;
    const Array weights = randomArray(problem.weightShape());
    const Tensor out = harness.output(problem.outShape());
    planConvolution(harness.plan, {harness.input(images), weights.constant(), out, problem.window});
    EXPECT_TRUE(isClose(harness.result(out), problem.sums(images, weights), fp32Tolerance));
}

} // namespace

TEST(Convolution, APrologueOfOneImageInPlanes) {
    Harness harness;
    Variant variant;
    variant.hasPrologue = true;
    checkConvolution(harness, ConvolutionCase::square({1, 32, 8, 8}, 16, 1), variant);
    EXPECT_TRUE(harness.defines("FACTORS_BY_ROW 0") && harness.defines("ALIGNED 0"));
}

TEST(Convolution, FewOutputsAreSummedByRowsOfTheWindow) {
    ConvolutionCase dilated = ConvolutionCase::square({2, 12, 25, 40}, 1, 5, 2);
    dilated.window.stride[1] = 1;
    dilated.window.dilation = {1, 2, 3};
    Variant variable;
    variable.constantWeights = false;
    Variant withPrologue = channelsLast();
    withPrologue.hasPrologue = true;
    for (const auto& [problem, variant] : {std::pair(ConvolutionCase::square({1, 8, 13, 14}, 3, 9), channelsLast()),
                                           {ConvolutionCase::square({1, 16, 17, 15}, 4, 5), withPrologue},
                                           {dilated, variable}}) {
        Harness harness(true, {}, {}, withComputeUnits(1));
        checkConvolution(harness, problem, variant);
        EXPECT_EQ(harness.plan.kernelNames().back(), "elementwise");
    }
    Harness harness(true, {}, {}, withComputeUnits(1));
    checkNonFinite(harness, ConvolutionCase::square({1, 8, 13, 14}, 3, 9));
}

TEST(Convolution, EveryTileCrossesItsEdges) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness harness(true, {}, chooser, withComputeUnits(256));
        checkConvolution(harness, ConvolutionCase::square({2, 32, 9, 9}, 130, 3));
        Harness last(true, {}, chooser, withComputeUnits(256));
        checkConvolution(last, ConvolutionCase::square({2, 36, 9, 9}, 132, 3), channelsLast());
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
                const double tolerance = precision == Precision::Fp32 ? fp32Tolerance : fp16Tolerance;
                checkConvolution(harness, problem,
                                 problem.in[1] == 3 ? Variant{Type::F32, tolerance} : channelsLast(tolerance));
            });
        }
    }
}

TEST(Convolution, EveryTileOfTheOtherForms) {
    for (const Settings& settings : otherFormsOfProduct()) {
        forEachTile([&](const Plan::Chooser& chooser) {
            Harness harness(true, settings, chooser);
            checkConvolution(harness, ConvolutionCase::square({2, 72, 9, 9}, 136, 3, 1, 2),
                             channelsLast(toleranceOf(settings)));
            EXPECT_TRUE(usesForcedForm(harness));
        });
    }
}

TEST(Convolution, RandomGeometriesInTheOtherForms) {
    for (const Settings& settings : otherFormsOfProduct()) {
        for (int trial = 0; trial < 6; ++trial) {
            Harness harness(false, settings, preferring("half"));
            checkConvolution(harness, ConvolutionCase::random(),
                             {Type::F32, toleranceOf(settings), trial % 3 != 0, trial % 2 == 0});
        }
        Harness harness(false, settings, preferring("half"));
        checkConvolution(harness, ConvolutionCase::square({2, 12, 7, 5}, 9, 3),
                         {Type::F32, toleranceOf(settings), true, true, true, true});
        EXPECT_TRUE(usesForcedForm(harness));
    }
}

TEST(Convolution, RandomGeometries) {
    for (int trial = 0; trial < 60; ++trial) {
        Harness harness(trial % 2 == 0);
        checkConvolution(harness, ConvolutionCase::random(),
                         {Type::F32, fp32Tolerance, trial % 5 != 0, trial % 3 != 0, trial % 4 < 2});
    }
}

TEST(Convolution, RandomGeometriesInFp16Precision) {
    if (!Device::current().mma || !currentSettings().allowsMatrixUnits())
        GTEST_SKIP() << "the matrix units are missing or switched off";
    for (int trial = 0; trial < 40; ++trial) {
        Harness harness(trial % 2 == 0, {Precision::Fp16}, preferring("half"));
        checkConvolution(harness, ConvolutionCase::random(),
                         {Type::F32, fp16Tolerance, trial % 5 != 0, trial % 3 != 0, trial % 4 < 2});
    }
}

TEST(Convolution, EveryTileAppliesAPrologueButNotToThePadding) {
    forEachTile([](const Plan::Chooser& chooser) {
        Variant variant = channelsLast();
        variant.hasPrologue = true;
        Harness padded(true, {}, chooser);
        checkConvolution(padded, ConvolutionCase::square({2, 24, 7, 6}, 36, 3, 1, 2), variant);
        variant.readsChannelsLast = false;
        Harness odd(false, {}, chooser);
        checkConvolution(odd, ConvolutionCase::square({3, 141, 5, 5}, 19, 1), variant);
    });
}

TEST(Convolution, TheEpilogueIsAnyFormula) {
    for (const int groups : {1, 6}) {
        const ConvolutionCase problem = ConvolutionCase::square({2, 6, 7, 5}, 6, 3, 1, groups);
        const Array images = randomArray(problem.in);
        const Array weights = randomArray(problem.weightShape());
        const Array residual = randomArray(problem.in);
        const Array columns = randomArray({5});
        Harness harness(false);
        const Tensor out = harness.output(problem.in);
        const Expr biased = call("add", {Expr::sum(), 0.5F});
        const Expr gated = call("mul", {biased, call("sigmoid", {call("mul", {biased, harness.input(columns)})})});
        planConvolution(harness.plan, {harness.input(images), weights.constant(), out, problem.window,
                                       call("add", {harness.input(residual), gated})});
        const Array sums = problem.sums(images, weights);
        const Array expected = Array::generate(out.shape, [&](const Shape& i) {
            return residual(i) + (sums(i) + 0.5) / (1 + std::exp(-(sums(i) + 0.5) * columns(i)));
        });
        EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
    }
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
        for (const Variant& variant : {Variant(), channelsLast()}) {
            Harness harness(false, {}, {}, withComputeUnits(1));
            checkConvolution(harness, problem, variant);
            EXPECT_EQ(harness.plan.kernelNames(), std::vector<std::string>{"depthwise"});
        }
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
            checkConvolution(harness, problem, {type, toleranceFor(type)});
            EXPECT_TRUE(harness.defines("COLUMNS 4"));
        }
    }
    Harness unaligned(false, {}, {}, withComputeUnits(1));
    checkConvolution(unaligned, ConvolutionCase::square(even, 3, 3, 1, 3));
    EXPECT_TRUE(unaligned.defines("STRIP 8"));
}

TEST(Convolution, DepthwiseInQuadsOfChannels) {
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square({2, 12, 5, 7}, 12, 3, 1, 12), ConvolutionCase::square({1, 8, 83, 61}, 8, 3, 2, 8),
          ConvolutionCase::square({1, 8, 37, 31}, 8, 5, 1, 8)}) {
        for (const bool hasFewRegisters : {false, true}) {
            Device device = withComputeUnits(1);
            device.hasFewRegisters = hasFewRegisters;
            Harness harness(true, {}, {}, device);
            checkConvolution(harness, problem, channelsLast());
            EXPECT_EQ(harness.defines("ALIGNED 1"), !hasFewRegisters || problem.window.taps() <= 9);
        }
    }
}

TEST(Convolution, HalvesNeedNoConversionPass) {
    for (const ConvolutionCase& problem :
         {ConvolutionCase::square({2, 16, 8, 8}, 20, 1), ConvolutionCase::square({1, 5, 9, 7}, 9, 3),
          ConvolutionCase::square({1, 8, 9, 9}, 8, 3, 1, 8)}) {
        Harness harness(true, {}, {}, withComputeUnits(1));
        checkConvolution(harness, problem, {Type::F16, fp16Tolerance});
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
        const Tensor out = trial % 2 == 0 ? harness.output(shape) : harness.channelsLastOutput(shape);
        Convolution problem{harness.input(images), weights.constant(), out, window, call("add", {Expr::sum(), 0.25F})};
        problem.isTransposed = true;
        planConvolution(harness.plan, problem);
        EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
    }
}

} // namespace ocl4dnn::test
