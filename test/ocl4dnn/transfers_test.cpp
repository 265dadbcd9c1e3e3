#include "ocl4dnn/runtime/transfers.hpp"
#include "test/support/arrays.hpp"
#include "test/support/spy.hpp"

#include <opencv2/core/ocl.hpp>

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

namespace ocl4dnn::test {
namespace {

bool isServed(const cv::UMat& array) {
    return array.u->currAllocator != cv::ocl::getOpenCLAllocator();
}

/// Sends new values from `host` to the device, and reads them back into it.
void checkRoundTrip(cv::Mat& host, const cv::UMat& device) {
    const cv::Mat values = randomMat(shapeOf(host));
    values.copyTo(host);
    host.copyTo(device);
    host.setTo(0);
    device.copyTo(host);
    EXPECT_TRUE(isClose(host, values, 0));
}

} // namespace

TEST(Transfers, LockingKeepsTheValuesAndEveryTransferArrives) {
    const cv::Mat values = randomMat({3, 7, 101, 103});
    cv::Mat host = values.clone();
    const cv::UMat device(4, host.size.p, CV_32F);
    lockNow(device, host);
    EXPECT_TRUE(isClose(host, values, 0));
    for (int round = 0; round < 3; ++round) {
        checkRoundTrip(host, device);
        EXPECT_TRUE(isServed(device));
        // From here on the buffer may have a copy on the host.
        EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), host, 0));
    }
}

TEST(Transfers, AnOverlappingUploadHasEndedWithItsScope) {
    const cv::Mat values = randomMat({3, 7, 101, 103});
    cv::Mat host = values.clone();
    const cv::UMat device(4, host.size.p, CV_32F);
    lockNow(device, host);
    overlapUploads(device);
    {
        const UploadOverlap overlap;
        host.copyTo(device);
    }
    host.setTo(0);
    EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), values, 0));
}

TEST(Transfers, ATransferWithOtherMemoryEndsIt) {
    cv::Mat host(701, 503, CV_32F);
    cv::UMat device(host.size(), CV_32F);
    lockOnTransfer(device, host);
    checkRoundTrip(host, device);
    const cv::UMat twin = device.clone();
    EXPECT_TRUE(isClose(twin.getMat(cv::ACCESS_READ), host, 0));
    EXPECT_FALSE(isServed(device));

    lockNow(device, host);
    const cv::Mat strided = randomMat({701, 600}).colRange(50, 553);
    strided.copyTo(device);
    EXPECT_FALSE(isServed(device));
    EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), strided.clone(), 0));
}

TEST(Transfers, LockedMemoryLivesAsLongAsTheBuffer) {
    const cv::Mat host = randomMat({701, 503});
    cv::UMat device(host.size(), CV_32F);
    lockNow(device, cv::Mat(host.size(), CV_32F, host.data));
    EXPECT_FALSE(isServed(device));
    lockNow(device, host);
    EXPECT_EQ(host.u->refcount, 2);
    device.release();
    EXPECT_EQ(host.u->refcount, 1);
}

TEST(Transfers, MemoryIsLockedOnceAndAgainAfterAFork) {
    Spy* spy = Spy::find();
    if (spy == nullptr)
        GTEST_SKIP() << "needs the loader layer";
    cv::Mat host(701, 503, CV_32F);
    const cv::UMat device(host.size(), CV_32F);
    lockOnTransfer(device, host);
    spy->resetCounts();
    checkRoundTrip(host, device);
    checkRoundTrip(host, device);
    EXPECT_EQ(spy->calls[Spy::CreateBuffer], 1);

    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0)
        _exit(pause());
    randomMat(shapeOf(host)).copyTo(host);
    host.copyTo(device);
    EXPECT_EQ(spy->calls[Spy::CreateBuffer], 2);
    // Read by another way, since stale pages would agree with themselves.
    EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), host, 0));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

} // namespace ocl4dnn::test
