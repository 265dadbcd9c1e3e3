#pragma once

#include <opencv2/core.hpp>

namespace ocl4dnn {

/// Notices changes to a layer's blobs, of which Net tells it nothing.
///
/// Most blobs are compared whole, since OpenCV's layers read them anew in each forward. That would take too long for
/// matrices of weights and for very large blobs. Of those it notices a new array, the same one given to setParam()
/// through the program's own header, and edits that reach a sample of the values.
class WeightsWatch {
public:
    /// Returns blobs for graphs to keep: copies of those that are compared whole.
    std::vector<cv::Mat> capture(std::vector<cv::Mat>& blobs, bool packsWeights);
    bool hasChanged(const std::vector<cv::Mat>& blobs) const;

private:
    struct Seen {
        /// Held, so that no new array can take its address.
        cv::Mat array;
        /// All of it or the sample, in runs of bytes that start `spacing` apart.
        cv::Mat values;
        size_t spacing;
    };

    std::vector<Seen> seen_;
};

} // namespace ocl4dnn
