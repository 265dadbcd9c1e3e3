// Net moves its inputs and outputs itself. A buffer's allocator is the one place where the plugin has a say in how.
//
// Drivers copy pageable memory on the CPU first, at a fraction of the bus's rate. So the host's side of a large
// transfer is locked where it lies, and the device reads or writes it directly.
#pragma once

#include <opencv2/core.hpp>

namespace ocl4dnn {

/// Whether the array is large, and the device has memory of its own.
bool gainsFromLocking(const cv::UMat& array);

/// Locks `host` at the first transfer between it and the buffer, and keeps it alive. A transfer with other memory
/// ends that: it may be a copy between UMats, which OpenCV takes through the host while their allocators differ.
void lockOnTransfer(const cv::UMat& array, const cv::Mat& host);
/// The same, for a buffer whose first transfer is over. A steady forward must create no buffer.
void lockNow(const cv::UMat& array, const cv::Mat& host);

/// From now on, an upload from the locked memory returns before it has ended. Only for a buffer that is uploaded
/// just before an UploadOverlap begins on the same thread.
void overlapUploads(const cv::UMat& array);

/// Waits, when it ends, for the calling thread's uploads. Kernels that are enqueued meanwhile queue up behind them.
struct UploadOverlap {
    UploadOverlap() = default;
    UploadOverlap(const UploadOverlap&) = delete;
    UploadOverlap& operator=(const UploadOverlap&) = delete;
    ~UploadOverlap();
};

/// Lets a contiguous view of the buffer be read back. OpenCV throws for one of over three axes.
void allowDownloadOfViews(const cv::UMat& view);

} // namespace ocl4dnn
