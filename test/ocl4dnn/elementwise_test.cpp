#include "ocl4dnn/ops/elementwise.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

#include <numeric>

namespace ocl4dnn::test {
namespace {

Shape withRandomOnes(Shape shape) {
    shape.erase(shape.begin(), shape.begin() + pick(0, static_cast<int>(shape.size()) - 1));
    for (int& size : shape)
        size = pick(0, 2) == 0 ? 1 : size;
    return shape;
}

} // namespace

TEST(Elementwise, BroadcastsAtAnyRankAndType) {
    for (const Type type : {Type::F32, Type::F16, Type::I32, Type::U8}) {
        for (int trial = 0; trial < 12; ++trial) {
            Shape shape(pick(0, 4));
            std::generate(shape.begin(), shape.end(), [] { return pick(1, 5); });
            shape.push_back(trial % 2 == 0 ? 4 * pick(1, 9) : pick(1, 37));
            const Array a = randomArray(withRandomOnes(shape), type, 0, 15);
            const Array b = randomArray(withRandomOnes(shape), type, 0, 15);
            Harness harness(trial % 2 == 0);
            const Tensor out = harness.output(shape, type);
            planAssign(harness.plan, out,
                       call("add", {call("mul", {harness.input(a, type), harness.input(b, type)}), 3.0F}));
            const Array expected = Array::generate(shape, [&](const Shape& i) { return a(i) * b(i) + 3; });
            EXPECT_TRUE(isClose(harness.result(out), expected, toleranceFor(type))) << nameOf(type);
        }
    }
}

TEST(Elementwise, BroadcastsAlongTwelveAlternatingAxes) {
    if (CV_VERSION_MAJOR >= 5)
        GTEST_SKIP() << "OpenCV 5's arrays have ten axes at most";
    const Array a = randomArray({2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1});
    const Array b = randomArray({2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 3});
    Harness harness;
    const Tensor out = harness.output(broadcastShape({a.shape, b.shape}));
    planAssign(harness.plan, out, call("sub", {harness.input(a), harness.input(b)}));
    EXPECT_TRUE(isClose(harness.result(out), Array::generate(out.shape, [&](const Shape& i) { return a(i) - b(i); }),
                        fp32Tolerance));
}

TEST(Elementwise, TakesAnyNumberOfInputs) {
    Harness harness;
    Array expected(Shape{3, 20});
    Expr sum = 0.0F;
    for (int input = 0; input < 40; ++input) {
        const Array values = randomArray(expected.shape, Type::I32, -1e7, 1e7);
        sum = call("add", {sum, harness.input(values, Type::I32)});
        expected = Array::generate(expected.shape, [&](const Shape& i) { return expected(i) + values(i); });
    }
    const Tensor out = harness.output(expected.shape, Type::I32);
    planAssign(harness.plan, out, sum);
    EXPECT_TRUE(isClose(harness.result(out), expected, 0));
}

TEST(Elementwise, CopiesPermutedAndSteppedViews) {
    for (const Type type : {Type::F32, Type::F16, Type::I8}) {
        int transpositions = 0;
        for (int trial = 0; trial < 16; ++trial) {
            const Array values = randomArray({pick(1, 3), pick(16, 70), pick(4, 9), pick(16, 70)}, type);
            std::vector<int> order{0, 1, 2, 3};
            cv::randShuffle(order, 2, &rng());
            const auto view = [&](const Tensor& tensor) { return tensor.sliced(2, 3, 2, -2).permuted(order); };
            Harness harness(trial % 2 == 0);
            const Tensor in = view(harness.input(values, type));
            const Tensor out = harness.output(in.shape, type);
            planAssign(harness.plan, out, in);
            transpositions += harness.launches("transpose") ? 1 : 0;
            const Array expected = Array::generate(out.shape, [&](const Shape& i) {
                Shape source(4);
                for (int axis = 0; axis < 4; ++axis)
                    source[order[axis]] = order[axis] == 2 ? 3 - 2 * i[axis] : i[axis];
                return values(source);
            });
            EXPECT_TRUE(isClose(harness.result(out), expected, 0));
        }
        EXPECT_GT(transpositions, 0);
    }
}

TEST(Elementwise, TransposesInLargeTiles) {
    const Array values = randomArray({1500, 1401});
    Harness harness;
    const Tensor out = harness.output({1401, 1500});
    planAssign(harness.plan, out, harness.input(values).transposed());
    EXPECT_TRUE(harness.launches("transpose"));
    EXPECT_TRUE(isClose(harness.result(out), Array(values.toMat().t()), 0));
}

} // namespace ocl4dnn::test
