#include "ocl4dnn/runtime/relay.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace ocl4dnn::test {

TEST(Relay, AnotherThreadGoesOnUntilItIsRecalled) {
    const std::thread::id caller = std::this_thread::get_id();
    std::atomic<bool> hasMoved{false};
    // Not atomic, so that the thread sanitizer sees two steps at once, or one after the recall.
    uint64_t steps = 0;
    Relay relay;
    relay.start([&] {
        ++steps;
        hasMoved = std::this_thread::get_id() != caller;
        return true;
    });
    while (!hasMoved)
        std::this_thread::yield();
    relay.recall();
    const uint64_t taken = steps;
    relay.start([] { return false; });
    EXPECT_EQ(steps, taken);
}

TEST(Relay, EachStepIsTakenOnceWhoeverTakesIt) {
    Relay relay;
    for (int length = 0; length < 20000; length += 37) {
        int next = 0;
        const auto step = [&] { return next < length && ++next; };
        relay.start(step);
        relay.recall();
        int remaining = length - next;
        while (step())
            --remaining;
        ASSERT_EQ(remaining, 0);
    }
}

TEST(Relay, OnlyTheCallerThrows) {
    const std::thread::id caller = std::this_thread::get_id();
    std::atomic<bool> hasThrown{false};
    Relay relay;
    EXPECT_THROW(relay.start([]() -> bool { throw std::runtime_error("failed"); }), std::runtime_error);
    relay.start([&] {
        if (std::this_thread::get_id() == caller)
            return true;
        hasThrown = true;
        throw std::runtime_error("failed");
    });
    while (!hasThrown)
        std::this_thread::yield();
    EXPECT_NO_THROW(relay.recall());
}

} // namespace ocl4dnn::test
