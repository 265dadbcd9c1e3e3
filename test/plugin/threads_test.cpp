#include "test/plugin/example.hpp"
#include "test/support/harness.hpp"

#include <future>

namespace ocl4dnn::test {

class Threads : public testing::Test {
protected:
    void expectSameBits(cv::dnn::Net& net) const {
        for (int run = 0; run < 5; ++run)
            EXPECT_TRUE(isClose(classify(net, image), expected, 0));
        EXPECT_TRUE(ranOnDevice(net));
    }

    cv::Mat image = randomDigit();
    cv::dnn::Net first = loadExample();
    cv::Mat expected = classify(first, image);
};

TEST_F(Threads, EightWithANetEach) {
    std::vector<std::future<void>> threads(8);
    for (std::future<void>& thread : threads)
        thread = std::async(std::launch::async, [&] {
            cv::dnn::Net net = loadExample();
            expectSameBits(net);
        });
    for (std::future<void>& thread : threads)
        thread.get();
}

TEST_F(Threads, ANetIsHandedOn19605) {
    cv::dnn::Net net = std::async(std::launch::async, [] { return loadExample(); }).get();
    for (int turn = 0; turn < 2; ++turn) {
        std::async(std::launch::async, [&] { expectSameBits(net); }).get();
        expectSameBits(net);
    }
}

TEST_F(Threads, TwoContexts20583) {
    const std::array contexts{newContext(), newContext()};
    ASSERT_NE(contexts[0].getContext().ptr(), contexts[1].getContext().ptr());
    std::array<cv::dnn::Net, 2> nets;
    const auto run = [&](size_t i) {
        const cv::ocl::OpenCLExecutionContextScope scope(contexts[i]);
        if (nets[i].empty())
            nets[i] = loadExample();
        expectSameBits(nets[i]);
    };
    std::future<void> other = std::async(std::launch::async, run, 1);
    run(0);
    other.get();
    for (const size_t i : {1, 0, 1})
        run(i);
    expectSameBits(first);
}

TEST_F(Threads, ALongNetStaysRightWhileAHelperEnqueues) {
    NetSpec spec = residualStack(300);
    const int last = static_cast<int>(spec.layers.size());
    // The stack alone would forget its input.
    spec.add({"Eltwise"}, {last, 0});
    cv::dnn::Net net = spec.build();
    for (int round = 0; round < 10; ++round) {
        spec.inputs[0] = randomMat(shapeOf(spec.inputs[0]));
        ASSERT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
    }
    EXPECT_GE(launchCount(net), 100);
}

} // namespace ocl4dnn::test
