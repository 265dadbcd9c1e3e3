#include "ocl4dnn/ops/region.hpp"
#include "ocl4dnn/ops/sampling.hpp"
#include "test/support/harness.hpp"

#include <cmath>

namespace ocl4dnn::test {

TEST(Sampling, GatherCountsNegativeIndicesFromTheEnd) {
    const Array data = randomArray({4, 9, 35});
    for (const Shape& indexShape : std::vector<Shape>{{11, 1}, {4, 11, 35}}) {
        Array indices = randomArray(indexShape, Type::I32, -9, 8);
        indices.values[0] = 9;
        Harness harness(false);
        const Tensor out = harness.output({4, 11, 35});
        planGather(harness.plan, harness.input(data), 1, harness.input(indices), out);
        const Array expected = Array::generate(out.shape, [&](const Shape& i) {
            return indices(i) == 9 ? NAN : data({i[0], (static_cast<int>(indices(i)) + 9) % 9, i[2]});
        });
        EXPECT_TRUE(isClose(harness.result(out), expected, 0));
        EXPECT_TRUE(throwsWith([&] { planGather(harness.plan, harness.input(data), 1, indices.constant(), out); },
                               {"index 9", "size 9"}));
    }
}

TEST(Sampling, PadsAnyAxesInEveryMode) {
    for (const PadMode mode : {PadMode::Constant, PadMode::Reflect, PadMode::Edge}) {
        for (int trial = 0; trial < 10; ++trial) {
            const bool inQuads = trial < 2;
            const Array values = randomArray({pick(1, 3), inQuads ? 8 : pick(1, 4), pick(2, 9), pick(2, 30)});
            Shape before(4);
            Shape shape = values.shape;
            for (int axis = 0; axis < 4; ++axis) {
                const int most = inQuads && axis == 1 ? 0 : pick(0, 1) * 3;
                before[axis] = pick(0, most);
                shape[axis] += before[axis] + pick(0, most);
            }
            Harness harness(inQuads);
            const Tensor out = inQuads ? harness.channelsLastOutput(shape) : harness.output(shape);
            planPad(harness.plan, inQuads ? harness.channelsLastInput(values) : harness.input(values), before, mode, 7,
                    out);
            EXPECT_EQ(harness.defines("QUADS 1"), inQuads);
            const Array expected = Array::generate(shape, [&](Shape i) {
                const int border = mode == PadMode::Constant ? cv::BORDER_CONSTANT
                                   : mode == PadMode::Edge   ? cv::BORDER_REPLICATE
                                                             : cv::BORDER_REFLECT_101;
                for (int axis = 0; axis < 4; ++axis)
                    if ((i[axis] = cv::borderInterpolate(i[axis] - before[axis], values.shape[axis], border)) < 0)
                        return 7.0;
                return values(i);
            });
            EXPECT_TRUE(isClose(harness.result(out), expected, 0));
        }
    }
}

TEST(Sampling, ResizesFromAnyCoordinates) {
    for (const bool linear : {false, true}) {
        for (const int height : {2, 16, 128}) {
            const Array values = randomArray({2, 5, 7, 23});
            Harness harness(false);
            const Tensor out = harness.output({2, 5, height, 8});
            const auto place = [&](int axis, int position) {
                return (position + 0.5) * values.shape[axis] / out.shape[axis] - 0.75;
            };
            planResize(harness.plan, harness.input(values), linear, place, out);
            const auto source = [&](const Shape& i, int axis) {
                const double x = place(axis, i[axis]);
                return std::clamp(linear ? x : std::floor(x), 0.0, values.shape[axis] - 1.0);
            };
            const Array expected = Array::generate(out.shape, [&](const Shape& i) {
                double sum = 0;
                for (int y = 0; y < 7; ++y)
                    for (int x = 0; x < 23; ++x)
                        sum += values({i[0], i[1], y, x}) * std::max(0.0, 1 - std::abs(y - source(i, 2))) *
                               std::max(0.0, 1 - std::abs(x - source(i, 3)));
                return sum;
            });
            EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
        }
    }
}

TEST(Sampling, RegionDecodesBoxes) {
    const Array raw = randomArray({2, 5, 7, 3, 9}, Type::F32, -3, 3);
    const Array anchors = randomArray({3, 2}, Type::F32, 10, 90);
    Harness harness(false);
    const Tensor out = harness.output(raw.shape);
    planRegion(harness.plan,
               {harness.input(raw).reshaped({2, 5, 7, 27}), anchors.constant(), out, 4, {224, 160}, 0.25F, -1, 1.1F});
    const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
    const Array expected = Array::generate(raw.shape, [&](const Shape& i) {
        const int field = i[4];
        if (field < 2)
            return (i[2 - field] + (sigmoid(raw(i)) - 0.5) * 1.1 + 0.5) / raw.shape[2 - field];
        if (field < 4)
            return std::exp(raw(i)) * anchors({i[3], field - 2}) / (field == 2 ? 224 : 160);
        const double score = sigmoid(raw(i)) * sigmoid(raw({i[0], i[1], i[2], i[3], 4}));
        return field == 4 ? sigmoid(raw(i)) : score > 0.25 ? score : 0;
    });
    EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
}

} // namespace ocl4dnn::test
