#include "ocl4dnn/ops/reduction.hpp"
#include "test/support/harness.hpp"

#include <cmath>
#include <numeric>

namespace ocl4dnn::test {
namespace {

using Line = std::vector<double>;

/// The elements that share an index's coordinates outside `axes`.
Line lineThrough(const Array& array, const Shape& index, const std::vector<int>& axes) {
    Shape sizes;
    for (const int axis : axes)
        sizes.push_back(array.shape[axis]);
    return Array::generate(sizes,
                           [&](const Shape& along) {
                               Shape position = index;
                               for (size_t i = 0; i < axes.size(); ++i)
                                   position[axes[i]] = along[i];
                               return array(position);
                           })
        .values;
}

Array reduced(const Array& array, const std::vector<int>& axes, const std::function<double(const Line&)>& reduce) {
    Shape shape = array.shape;
    for (const int axis : axes)
        shape[axis] = 1;
    return Array::generate(shape, [&](const Shape& i) { return reduce(lineThrough(array, i, axes)); });
}

double sumOver(const Line& line, const std::function<double(double)>& term) {
    return std::accumulate(line.begin(), line.end(), 0.0, [&](double sum, double x) { return sum + term(x); });
}

double referenceReduction(Reduction reduction, const Line& line) {
    const double sum = sumOver(line, [](double x) { return x; });
    const double squares = sumOver(line, [](double x) { return x * x; });
    const double largest = *std::max_element(line.begin(), line.end());
    const std::array results{largest,
                             *std::min_element(line.begin(), line.end()),
                             sum / static_cast<double>(line.size()),
                             sum,
                             squares,
                             sumOver(line, [](double x) { return std::abs(x); }),
                             std::sqrt(squares),
                             std::accumulate(line.begin(), line.end(), 1.0, std::multiplies<>()),
                             std::log(sum),
                             largest + std::log(sumOver(line, [&](double x) { return std::exp(x - largest); }))};
    return results[static_cast<size_t>(reduction)];
}

Array referenceNormalization(const Array& values, const Normalization& problem) {
    using Mode = Normalization::Mode;
    const auto statistic = [&](const std::function<double(const Line&)>& of) { return reduced(values, {1}, of); };
    const Array logSum = statistic([](const Line& line) { return referenceReduction(Reduction::LogSumExp, line); });
    const Array mean = statistic([](const Line& line) { return referenceReduction(Reduction::Mean, line); });
    const Array squares = statistic([](const Line& line) { return referenceReduction(Reduction::SumSquare, line); });
    return Array::generate(values.shape, [&](const Shape& i) {
        const double x = values(i);
        const double variance = squares(i) / values.shape[1] - mean(i) * mean(i);
        return problem.mode == Mode::Softmax       ? std::exp(x - logSum(i))
               : problem.mode == Mode::LogSoftmax  ? x - logSum(i)
               : problem.mode == Mode::Standardize ? (x - mean(i)) / std::sqrt(variance + problem.epsilon)
               : problem.mode == Mode::Centre      ? x - mean(i)
                                                   : x / std::sqrt(squares(i) + problem.epsilon);
    });
}

void checkNormalization(Normalization::Mode mode, const Array& values, Type type, Type outType) {
    SCOPED_TRACE(toString(values.shape) + " mode " + std::to_string(static_cast<int>(mode)));
    Harness harness(values.shape[1] % 4 == 0);
    Normalization problem{mode, harness.input(values, type), harness.output(values.shape, outType), 1, 2, 1e-5F};
    planNormalization(harness.plan, problem);
    EXPECT_TRUE(isClose(harness.result(problem.out), referenceNormalization(values, problem), toleranceFor(outType)));
}

} // namespace

TEST(Reduction, EveryKindOverAnyAxes) {
    for (int kind = 0; kind <= static_cast<int>(Reduction::LogSumExp); ++kind) {
        const auto reduction = static_cast<Reduction>(kind);
        for (const std::vector<int>& axes : std::vector<std::vector<int>>{{0}, {1}, {3}, {1, 2}, {0, 2}, {1, 3}}) {
            const Array values = randomArray({pick(2, 4), pick(1, 9), pick(2, 5), pick(1, 70)}, Type::F32,
                                             reduction == Reduction::L1 ? -1 : 0.8, 1.2);
            const Array expected =
                reduced(values, axes, [&](const Line& line) { return referenceReduction(reduction, line); });
            Harness harness(false);
            const Tensor out = harness.output(expected.shape);
            planReduce(harness.plan, reduction, harness.input(values), axes, out);
            EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance)) << kind << " over " << toString(axes);
        }
    }
}

TEST(Reduction, LongLinesAreCutIntoParts) {
    const Array values = randomArray({2, 20001, 3}, Type::F16, 0, 2);
    for (const Reduction reduction : {Reduction::Mean, Reduction::L2}) {
        Harness harness;
        const Tensor out = harness.output({2, 1, 3}, Type::F16);
        planReduce(harness.plan, reduction, harness.input(values, Type::F16), {1}, out);
        EXPECT_EQ(harness.plan.kernelNames().size(), 2U);
        const Array expected =
            reduced(values, {1}, [&](const Line& line) { return referenceReduction(reduction, line); });
        EXPECT_TRUE(isClose(harness.result(out), expected, fp16Tolerance));
    }
}

TEST(Reduction, ArgBreaksTiesEitherWay) {
    const Array values = randomArray({3, 300, 21}, Type::I32, -9, 9);
    for (const int variant : {0, 1, 2, 3}) {
        const ArgSearch search{variant % 2 == 0, variant / 2 == 0};
        for (const int axis : {0, 1, 2}) {
            const Array expected = reduced(values, {axis}, [&](const Line& line) {
                const double best = referenceReduction(search.findsLargest ? Reduction::Max : Reduction::Min, line);
                return static_cast<double>(search.prefersLast
                                               ? line.rend() - std::find(line.rbegin(), line.rend(), best) - 1
                                               : std::find(line.begin(), line.end(), best) - line.begin());
            });
            Harness harness(false);
            const Tensor out = harness.output(expected.shape);
            planArg(harness.plan, search, harness.input(values), axis, out);
            EXPECT_TRUE(isClose(harness.result(out), expected, 0));
        }
    }
}

TEST(Normalization, EveryModeAtAnyLineLength) {
    for (int mode = 0; mode <= static_cast<int>(Normalization::Mode::UnitNorm); ++mode)
        for (const Shape& shape :
             std::vector<Shape>{{301, 3, 1}, {5, 197, 1}, {2, 4500, 1}, {2, 4501, 1}, {2, 21, 77}, {2, 700, 3}})
            checkNormalization(static_cast<Normalization::Mode>(mode), randomArray(shape, Type::F32, -4, 5), Type::F32,
                               Type::F32);
}

TEST(Normalization, LargeHalvesGiveNoNan) {
    using Mode = Normalization::Mode;
    for (const Mode mode : {Mode::Softmax, Mode::LogSoftmax, Mode::Standardize, Mode::UnitNorm})
        checkNormalization(mode, randomArray({3, 300, 2}, Type::F16, 100, 60000), Type::F16, Type::F16);
}

TEST(Normalization, LocalResponseOfLargeHalvesAndOfFloats) {
    for (const Type type : {Type::F32, Type::F16}) {
        for (const LocalResponse& response :
             {LocalResponse{2, 0, 1e-4F, 0.75F, 2}, LocalResponse{0, 1, 0.1F, 0.5F, 1}}) {
            const Array values = randomArray({2, 7, 5, 9}, type, -6e4, 6e4);
            Harness harness(false);
            const Tensor out = harness.output(values.shape, type);
            planLocalResponse(harness.plan, response, harness.input(values, type), out);
            const Array expected = Array::generate(values.shape, [&](const Shape& i) {
                const Array box = Array::generate({7, 5, 9}, [&](const Shape& j) {
                    for (int axis = 0; axis < 3; ++axis)
                        if (std::abs(j[axis] - i[axis + 1]) >
                            (axis == 0 ? response.channelRadius : response.pixelRadius))
                            return 0.0;
                    return values({i[0], j[0], j[1], j[2]});
                });
                return values(i) /
                       std::pow(response.bias + response.alpha * referenceReduction(Reduction::SumSquare, box.values),
                                response.beta);
            });
            EXPECT_TRUE(isClose(harness.result(out), expected, toleranceFor(type)));
        }
    }
}

} // namespace ocl4dnn::test
