#include "ocl4dnn/runtime/transfers.hpp"
#include "test/support/arrays.hpp"

#include <opencv2/core/ocl.hpp>

namespace ocl4dnn::test {

TEST(Transfers, StagedUploadsOfTheWholeAndOfPartsArrive) {
    // Several pieces, and no whole number of them.
    const Shape shape{3, 7, 401, 403};
    cv::UMat device(4, shape.data(), CV_32F);
    stageUploads(device);
    ASSERT_NE(device.u->currAllocator, cv::ocl::getOpenCLAllocator());
    const auto contents = [&] {
        cv::Mat values;
        device.copyTo(values);
        return values;
    };
    for (int round = 0; round < 3; ++round) {
        const cv::Mat whole = randomMat(shape);
        whole.copyTo(device);
        EXPECT_TRUE(isClose(contents(), whole, 0));

        const std::vector<cv::Range> image{{1, 2}, cv::Range::all(), cv::Range::all(), cv::Range::all()};
        randomMat({1, 7, 401, 403}).copyTo(whole(image));
        whole(image).copyTo(device(image));
        EXPECT_TRUE(isClose(contents(), whole, 0));
        // From here on the buffer may have a copy on the host.
        if (round == 1) {
            EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), whole, 0));
        }
    }
}

TEST(Transfers, AStridedSourceIsNotStagedAsIfDense) {
    const cv::Mat wide = randomMat({900, 500});
    cv::UMat device(900, 400, CV_32F);
    stageUploads(device);
    wide.colRange(50, 450).copyTo(device);
    EXPECT_TRUE(isClose(device.getMat(cv::ACCESS_READ), wide.colRange(50, 450).clone(), 0));
}

TEST(Transfers, DownloadsAreStagedUntilOneGoesElsewhere) {
    cv::Mat host(701, 503, CV_32F);
    cv::UMat device(host.size(), CV_32F);
    stageDownloads(device, host.data);
    for (int round = 0; round < 2; ++round) {
        const cv::Mat values = randomMat(shapeOf(host));
        values.copyTo(device);
        device.copyTo(host);
        EXPECT_TRUE(isClose(host, values, 0));
        EXPECT_NE(device.u->currAllocator, cv::ocl::getOpenCLAllocator());
    }
    const cv::UMat twin = device.clone();
    EXPECT_TRUE(isClose(twin.getMat(cv::ACCESS_READ), host, 0));
    EXPECT_EQ(device.u->currAllocator, cv::ocl::getOpenCLAllocator());
}

} // namespace ocl4dnn::test
