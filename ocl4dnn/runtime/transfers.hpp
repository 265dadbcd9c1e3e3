// Net moves its inputs and outputs itself. A buffer's allocator is the one place where the plugin has a say in how.
//
// Drivers copy pageable memory on one thread, at a fraction of the bus's rate. A staged transfer goes through
// page-locked memory, which several threads fill or empty.
#pragma once

#include <opencv2/core.hpp>

namespace ocl4dnn {

/// Whether the array is large, and the device has memory of its own.
bool gainsFromStaging(const cv::UMat& array);

void stageUploads(const cv::UMat& array);

/// Stages the downloads to `host`. One to anywhere else ends that: it may be a copy between UMats,
/// which OpenCV takes through the host while their allocators differ.
void stageDownloads(const cv::UMat& array, const void* host);

/// Lets a contiguous view of the buffer be read back. OpenCV throws for one of over three axes.
void allowDownloadOfViews(const cv::UMat& view);

} // namespace ocl4dnn
