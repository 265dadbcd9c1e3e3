// Net moves its inputs and outputs itself. A buffer's allocator is the one place where the plugin has a say in how.
#pragma once

#include <opencv2/core.hpp>

namespace ocl4dnn {

/// Whether uploads to this array are worth staging: it is large, and the device has memory of its own.
bool gainsFromStaging(const cv::UMat& array);

/// From now on, uploads of the whole buffer go through page-locked memory, which several threads fill.
/// Drivers copy from pageable memory on one thread, at a fraction of the bus's rate.
void stageUploads(const cv::UMat& array);

/// From now on, a contiguous view of the buffer can be read back. OpenCV throws for one of over three axes.
void allowDownloadOfViews(const cv::UMat& view);

} // namespace ocl4dnn
