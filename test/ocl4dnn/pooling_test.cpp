#include "ocl4dnn/ops/pooling.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

#include <cmath>
#include <numeric>

namespace ocl4dnn::test {
namespace {

std::vector<double> windowValues(const Array& images, const Window& window, const Shape& index) {
    std::vector<double> values;
    for (int tap = 0; tap < window.taps(); ++tap)
        if (const auto position = tapPosition(window, images.shape, index, tap))
            values.push_back(images(*position));
    return values;
}

void checkPooling(const ConvolutionCase& geometry, Pooling problem, Type type, int strip = 1) {
    SCOPED_TRACE(geometry.describe());
    const Array images = randomArray(geometry.in, type);
    Harness harness(false, {}, {}, withComputeUnits(1));
    problem.in = harness.input(images, type);
    problem.out = harness.output(geometry.outShape(), type);
    problem.window = geometry.window;
    problem.padEnd = geometry.padEnd;
    planPooling(harness.plan, problem);
    EXPECT_TRUE(harness.launches("reduce") || harness.defines("STRIP " + std::to_string(strip)));
    const Array expected = Array::generate(problem.out.shape, [&](const Shape& i) {
        const std::vector<double> values = windowValues(images, problem.window, i);
        if (problem.kind == Pooling::Kind::Max)
            return *std::max_element(values.begin(), values.end());
        const auto count = static_cast<double>(values.size());
        const double sum = std::accumulate(values.begin(), values.end(), 0.0) - problem.inZeroPoint * count;
        const double area = problem.kind == Pooling::Kind::Sum ? 1
                            : problem.countsPadding            ? problem.window.taps()
                                                               : count;
        return problem.outZeroPoint + problem.multiplier * sum / area;
    });
    const Array actual = harness.result(problem.out);
    if (type == Type::I8)
        EXPECT_LE(cv::norm(actual.values, expected.values, cv::NORM_INF), 0.501);
    else
        EXPECT_TRUE(isClose(actual, expected, toleranceFor(type)));
}

} // namespace

TEST(Pooling, WindowsOfOneToThreeAxes) {
    const std::vector<ConvolutionCase> geometries{
        ConvolutionCase::square({2, 3, 17, 22}, 3, 3, 2),
        {{2, 3, 50}, 3, 1, {{1, 1, 30}, {1, 1, 3}, {1, 1, 1}, {0, 0, 2}}, {0, 0, 5}},
        {{1, 2, 6, 7, 9}, 2, 1, {{2, 3, 2}, {1, 2, 2}, {1, 1, 1}, {1, 0, 1}}, {0, 1, 1}},
        {{3, 70, 7, 7}, 70, 1, {{1, 7, 7}}},
    };
    for (const ConvolutionCase& geometry : geometries) {
        for (const auto kind : {Pooling::Kind::Max, Pooling::Kind::Average, Pooling::Kind::Sum}) {
            for (const bool countsPadding : {false, true}) {
                Pooling problem;
                problem.kind = kind;
                problem.countsPadding = countsPadding;
                checkPooling(geometry, problem, Type::F32);
            }
        }
    }
}

TEST(Pooling, LargeImagesInStrips) {
    for (const auto& [geometry, strip] : {std::pair{ConvolutionCase::square({2, 4, 37, 41}, 4, 3, 2), 4},
                                          std::pair{ConvolutionCase::square({1, 3, 83, 67}, 3, 3, 1), 8},
                                          std::pair{ConvolutionCase::square({1, 3, 30, 25}, 3, 5, 1), 4}}) {
        Pooling problem;
        checkPooling(geometry, problem, Type::F32, strip);
        problem.kind = Pooling::Kind::Average;
        checkPooling(geometry, problem, Type::F32, strip);
        problem.countsPadding = true;
        problem.inZeroPoint = -9;
        checkPooling(geometry, problem, Type::I8, strip);
    }
}

TEST(Pooling, TheIndexIsThatOfTheFirstMaximumInsideTheImage) {
    const ConvolutionCase geometry = ConvolutionCase::square({1, 2, 41, 30}, 2, 3, 1);
    Harness harness(false, {}, {}, withComputeUnits(1));
    Pooling problem;
    problem.in = harness.input(Array(geometry.in, -INFINITY));
    problem.out = harness.output(geometry.in);
    problem.indices = harness.output(geometry.in);
    problem.window = geometry.window;
    planPooling(harness.plan, problem);
    EXPECT_TRUE(harness.defines("STRIP 4"));
    const Array corners =
        Array::generate(geometry.in, [](const Shape& i) { return std::max(i[2] - 1, 0) * 30 + std::max(i[3] - 1, 0); });
    EXPECT_TRUE(isClose(harness.result(problem.indices), corners, 0));
    EXPECT_TRUE(isClose(harness.result(problem.out), Array(geometry.in, -INFINITY), 0));
}

TEST(Pooling, HalvesAndInt8) {
    for (const ConvolutionCase& geometry :
         {ConvolutionCase::square({2, 3, 17, 22}, 3, 3, 2), ConvolutionCase{{2, 9, 7, 7}, 9, 1, {{1, 7, 7}}}}) {
        Pooling problem;
        checkPooling(geometry, problem, Type::I8);
        problem.kind = Pooling::Kind::Average;
        checkPooling(geometry, problem, Type::F16);
        problem.inZeroPoint = -9;
        problem.outZeroPoint = 5;
        problem.multiplier = 0.7F;
        problem.countsPadding = true;
        checkPooling(geometry, problem, Type::I8);
    }
}

TEST(Pooling, UnpoolingPutsEachMaximumBack) {
    const ConvolutionCase geometry = ConvolutionCase::square({2, 3, 11, 13}, 3, 3, 2);
    const Array images = randomArray(geometry.in);
    const Array replacements = randomArray(geometry.outShape());
    Harness harness(false);
    Pooling problem;
    problem.in = harness.input(images);
    problem.out = harness.output(replacements.shape);
    problem.indices = harness.output(replacements.shape);
    problem.window = geometry.window;
    planPooling(harness.plan, problem);
    const Tensor restored = harness.output(geometry.in);
    planUnpooling(harness.plan, harness.input(replacements), problem.indices, restored, geometry.window);

    const Array maxima = harness.result(problem.out);
    const Array indices = harness.result(problem.indices);
    Array expected(geometry.in);
    for (size_t i = 0; i < maxima.values.size(); ++i) {
        const size_t position = i / (size_t{6} * 7) * 11 * 13 + static_cast<size_t>(indices.values[i]);
        ASSERT_EQ(images.values.at(position), maxima.values[i]);
        expected.values[position] = replacements.values[i];
    }
    EXPECT_TRUE(isClose(harness.result(restored), expected, 0));
}

} // namespace ocl4dnn::test
