// Failing OpenCL calls, and memory over a long life. Both need the spy; see test/support/spy.hpp.
#include "ocl4dnn/ops/elementwise.hpp"
#include "test/plugin/example.hpp"
#include "test/support/harness.hpp"
#include "test/support/spy.hpp"

#include <malloc.h>
#include <thread>

namespace ocl4dnn::test {
namespace {

int64_t heapBytes() {
    cv::ocl::finish();
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

/// Made before the driver is loaded, so destroyed after the driver's own clean-up.
cv::dnn::Net netAliveAtExit;

[[noreturn]] void runAndExit(bool unregisters) {
    NetSpec spec{{randomMat({1, 2, 400, 400})}};
    spec.then(convolutionSpec(2, 2, 3));
    netAliveAtExit = spec.build();
    spec.run(netAliveAtExit);
    if (unregisters)
        unregisterLayers();
    std::exit(isClose(spec.run(netAliveAtExit)[0], spec.reference()[0], fp32Tolerance) && ranOnDevice(netAliveAtExit)
                  ? 0
                  : 1);
}

} // namespace

TEST(Exit, IsCleanWithANetAlive) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(runAndExit(false), testing::ExitedWithCode(0), "");
    EXPECT_EXIT(runAndExit(true), testing::ExitedWithCode(0), "");
}

class Resources : public testing::Test {
protected:
    void SetUp() override {
        if (spy == nullptr)
            GTEST_SKIP() << "OPENCL_LAYERS does not name the spy";
    }

    void TearDown() override {
        if (spy != nullptr)
            spy->resetCounts();
    }

    /// Fails the first call of a kind in a new net, then the second, and so on. Returns how many forwards threw.
    int failEachCall(Spy::Call kind, const std::string& model, int warmForwards) {
        const cv::Mat image = randomDigit();
        cv::dnn::Net sound = loadExample(model);
        const cv::Mat expected = classify(sound, image);
        // OpenCV keeps a blob on the host if it cannot allocate it. Nothing fuses across that, so roundings differ.
        const double tolerance = kind == Spy::CreateBuffer ? 1e-6 : 0;
        int thrown = 0;
        for (int64_t call = 1;; ++call) {
            cv::dnn::Net net = loadExample(model);
            for (int run = 0; run < warmForwards; ++run)
                classify(net, randomDigit());
            spy->resetCounts();
            spy->failAt[kind] = call;
            try {
                EXPECT_TRUE(isClose(classify(net, image), expected, tolerance))
                    << "call " << call << " of kind " << kind;
            } catch (const cv::Exception&) {
                ++thrown;
            }
            const bool reached = spy->calls[kind] >= call;
            spy->resetCounts();
            if (!reached)
                return thrown;
            EXPECT_TRUE(isClose(classify(net, image), expected, tolerance))
                << "after call " << call << " of kind " << kind;
        }
    }

    /// The first quarter of the rounds fills caches. The rest must add nothing.
    void expectFlat(int rounds, const std::function<void(int)>& round) {
        for (int i = 0; i < rounds / 4; ++i)
            round(i);
        const int64_t heap = heapBytes();
        const int64_t device = spy->liveBytes;
        const int64_t kernels = spy->liveKernels;
        for (int i = 0; i < rounds; ++i)
            round(i);
        EXPECT_LT(heapBytes() - heap, 256 << 10);
        EXPECT_EQ(spy->liveBytes, device);
        EXPECT_EQ(spy->liveKernels, kernels);
    }

    Spy* spy = Spy::find();
};

TEST_F(Resources, EachAllocationFailsInTurn) {
    for (const char* model : {"digits", "digits_int8"}) {
        EXPECT_GT(failEachCall(Spy::CreateBuffer, model, 0), 5);
        EXPECT_GT(failEachCall(Spy::CreateKernel, model, 0), 5);
        EXPECT_GT(failEachCall(Spy::Write, model, 0), 5);
    }
}

TEST_F(Resources, EachLaunchFailsInTurn) {
    for (const char* model : {"digits", "digits_int8"})
        for (const int warmForwards : {0, 1})
            EXPECT_GT(failEachCall(Spy::Launch, model, warmForwards), 5);
}

TEST_F(Resources, EachBuildFailsInTurn) {
    NetSpec spec{{randomMat({1, 4, 6, 6})}};
    spec.then(convolutionSpec(4, 4, 3));
    spec.then({"ReLU"});
    spec.then({"Softmax", {{"axis", 1}}});
    spec.then({"TanH"});
    const cv::Mat expected = spec.reference()[0];
    for (int call = 1; call <= 3; ++call) {
        // A context owns its programs, so a new one builds them all again.
        const cv::ocl::OpenCLExecutionContextScope scope(newContext());
        cv::dnn::Net net = spec.build();
        spy->resetCounts();
        spy->failAt[Spy::BuildProgram] = call;
        // OpenCV builds from the source when a cached binary fails, and the plugin moves on to another kernel.
        EXPECT_TRUE(isClose(spec.run(net)[0], expected, fp32Tolerance));
        EXPECT_GE(spy->calls[Spy::BuildProgram], call);
        spy->resetCounts();
        EXPECT_TRUE(isClose(spec.run(net)[0], expected, fp32Tolerance));
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST_F(Resources, FlatOverTenThousandForwards) {
    cv::dnn::Net net = loadExample();
    const cv::Mat image = randomDigit();
    expectFlat(10000, [&](int) { classify(net, image); });
}

TEST_F(Resources, FlatOverAThousandChangesOfSize) {
    NetSpec spec{{cv::Mat()}};
    spec.then(convolutionSpec(4, 4, 3));
    spec.add(binarySpec("add"), {spec.then(convolutionSpec(4, 4, 3)), 0});
    cv::dnn::Net net = spec.build();
    expectFlat(1000, [&](int round) {
        spec.inputs[0] = randomMat({1, 4, 5 + round % 25, 5 + round % 10});
        spec.run(net);
    });
}

TEST_F(Resources, FlatOverTwoHundredNetsAndThreads) {
    const cv::Mat image = randomDigit();
    expectFlat(200, [&](int) {
        std::thread([&] {
            cv::dnn::Net net = loadExample();
            classify(net, image);
        }).join();
    });
}

// Ratios of the calling thread's processor time, which do not depend on how fast or how busy the machine is.
TEST(Growth, MemoryIsLinearInTheNumberOfLayers) {
    const auto bytesOf = [](size_t layers) {
        const NetSpec spec = residualStack(layers);
        const cv::Mat expected = spec.reference()[0];
        const int64_t heap = heapBytes();
        cv::dnn::Net net = spec.build();
        EXPECT_TRUE(isClose(spec.run(net)[0], expected, fp32Tolerance));
        EXPECT_TRUE(ranOnDevice(net));
        return static_cast<double>(heapBytes() - heap);
    };
    // This builds the programs.
    bytesOf(30);
    const double few = bytesOf(2000);
    const double growth = bytesOf(20000) / few;
    std::cout << "  memory grows " << growth << " times\n";
    EXPECT_LT(growth, 12);
}

TEST(Limits, TheLargestTensorRunsOnAGpu) {
    const Device device = Device::current();
    if (device.vendor == "cpu" || device.maxAllocation < 4 * static_cast<size_t>(maxElements))
        GTEST_SKIP() << "the device is too small or too slow";
    const int columns = 1 << 16;
    const int rows = static_cast<int>(maxElements / columns);
    const Array across = randomArray({1, columns});
    const Array down = randomArray({rows, 1});
    const Tensor out = Tensor::slot(0, {rows, columns}, Type::F32);
    Plan plan(device, {});
    planAssign(plan, out, call("add", {across.constant(), down.constant()}));
    planAssign(plan, out, call("mul", {out, 2.0F}));
    planAssign(plan, out.sliced(1, 1, columns - 1), call("add", {out.sliced(1, 1, columns - 1), 1.0F}));
    const cv::UMat memory(rows, columns, CV_32F);
    Workspace workspace;
    plan.run({memory}, workspace);
    for (const int row : {0, rows / 2, rows - 1}) {
        cv::Mat values;
        memory.row(row).copyTo(values);
        const Array expected = Array::generate(
            across.shape, [&](const Shape& i) { return 2 * (across(i) + down.values[row]) + (i[1] > 0); });
        EXPECT_TRUE(isClose(Array(values), expected, fp32Tolerance));
    }
}

} // namespace ocl4dnn::test
