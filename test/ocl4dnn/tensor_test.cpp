#include "ocl4dnn/ops/walk.hpp"
#include "test/support/harness.hpp"

#include <numeric>

namespace ocl4dnn::test {

TEST(Tensor, ReshapeKeepsTheOrderOfElementsOrDeclines) {
    int views = 0;
    for (int trial = 0; trial < 500; ++trial) {
        const Array values = randomArray({pick(1, 4), pick(1, 4), pick(1, 6), 4});
        std::vector<int> order{0, 1, 2, 3};
        std::swap(order[pick(0, 3)], order[pick(0, 3)]);
        const Tensor view = values.constant().sliced(3, pick(0, 1), 2, pick(1, 2)).permuted(order);
        Shape shape;
        for (int rest = view.count(); rest > 1; rest /= shape.back()) {
            shape.push_back(pick(1, rest));
            while (rest % shape.back() != 0)
                --shape.back();
        }
        if (const auto reshaped = view.tryReshape(shape)) {
            ASSERT_EQ(reshaped->hostValues(), view.hostValues());
            ++views;
        }
    }
    EXPECT_GT(views, 100);
}

TEST(Tensor, DivisorsAreExactUpToTheIndexLimit) {
    for (int trial = 0; trial < 100000; ++trial) {
        const int value = pick(1, 1 << pick(1, 30));
        const uint64_t dividend = trial % 2 == 0 ? pick(0, INT_MAX - 1) : INT_MAX / value * value - trial % 3 % 2;
        const Divisor d = divisor(value);
        ASSERT_EQ(((dividend * d.magic >> 32) + dividend) >> d.shift, dividend / value);
    }
}

TEST(Tensor, RefusesWhatIsPastTheLimits) {
    EXPECT_TRUE(throwsWith([] { elementCount({65536, 32768}); }, {"[65536,32768]", std::to_string(maxElements)}));
    Device device = Device::current();
    device.maxAllocation = 1000;
    EXPECT_TRUE(throwsWith([&] { Plan(device, {}).scratch({251}, Type::F32); }, {"1004", "1000"}));
}

} // namespace ocl4dnn::test
