#include "ocl4dnn/runtime/memory.hpp"
#include "test/support/arrays.hpp"

namespace ocl4dnn::test {

TEST(Memory, TensorsThatLiveTogetherShareNoBuffer) {
    std::vector<Lifetime> lifetimes;
    for (size_t launch = 0; launch < 300; launch += pick(0, 1))
        lifetimes.push_back({launch, launch + oneOf<int>({0, 1, 1, 2, 40}), static_cast<size_t>(pick(1, 5000))});
    const MemoryPlan plan = planMemory(lifetimes);
    for (size_t i = 0; i < lifetimes.size(); ++i) {
        ASSERT_GE(plan.sizes.at(plan.buffers.at(i)), lifetimes[i].bytes);
        for (size_t earlier = 0; earlier < i; ++earlier)
            ASSERT_TRUE(plan.buffers[earlier] != plan.buffers[i] || lifetimes[earlier].last < lifetimes[i].first);
    }
}

TEST(Memory, AChainOfAnyLengthTakesTwoBuffers) {
    std::vector<Lifetime> lifetimes;
    for (size_t launch = 0; launch < 1000; ++launch)
        lifetimes.push_back({launch, launch + 1, static_cast<size_t>(pick(1, 5000))});
    EXPECT_EQ(planMemory(lifetimes).sizes.size(), 2);
}

} // namespace ocl4dnn::test
