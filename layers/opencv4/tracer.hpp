#pragma once

#include "layers/opencv4/segment.hpp"

namespace ocl4dnn {

/// Turns the forwards of a net's layers into segments, and keeps their recordings from one forward to the next.
class Tracer {
public:
    /// Adds the call to the open segment. With `runsNow`, that closes. Throws Unsupported if no kernel covers it.
    void trace(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
               const std::vector<cv::UMat>& outputs, bool runsNow);
    void closeSegment();
    /// The most recently used comes first.
    std::vector<const Recording*> recordings() const;

private:
    void record(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
                const std::vector<cv::UMat>& outputs, bool runsNow);
    void runThroughCopies(const std::shared_ptr<const Call>& call, std::vector<cv::UMat> inputs,
                          const std::vector<cv::UMat>& outputs);

    std::shared_ptr<Resources> resources_;
    /// By the position of their first layer.
    std::map<int, std::shared_ptr<Recording>> recordings_;
    std::shared_ptr<Segment> segment_;
    int firstPosition_ = 0;
    int lastPosition_ = 0;
    uint64_t segments_ = 0;
};

/// Unlike cv::UMat's constructor, this throws where the device has no such memory.
cv::UMat allocateLike(const cv::UMat& blob, int depth);

} // namespace ocl4dnn
