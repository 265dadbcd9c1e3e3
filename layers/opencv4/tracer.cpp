#include "layers/opencv4/tracer.hpp"

namespace ocl4dnn {
namespace {

bool needsCopy(const cv::UMat& blob) {
    return !blob.empty() && !Watch::isUsable(blob);
}

/// Its owner may free the memory as soon as the layer returns.
bool isBorrowed(const cv::UMat& blob) {
    return blob.u != nullptr && blob.u->tempUMat();
}

} // namespace

cv::UMat allocateLike(const cv::UMat& blob, int depth) {
    const size_t bytes = blob.total() * CV_ELEM_SIZE(depth);
    const size_t limit = cv::ocl::Device::getDefault().maxMemAllocSize();
    if (bytes > limit)
        reject(cv::format("a blob of %zu bytes is past the device's largest allocation of %zu bytes", bytes, limit));
    cv::UMat memory(blob.dims, blob.size.p, depth);
    if (!isOnDevice(memory))
        CV_Error(cv::Error::StsNoMem, cv::format("the OpenCL device could not allocate %zu bytes", bytes));
    return memory;
}

void Tracer::closeSegment() {
    if (const std::shared_ptr<Segment> segment = std::move(segment_))
        segment->close();
}

void Tracer::record(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
                    const std::vector<cv::UMat>& outputs, bool runsNow) {
    const int position = call->members[0].position;
    if (segment_ && (!segment_->isOpen() || segment_->isEmpty() || position <= lastPosition_))
        closeSegment();
    const bool begins = !segment_;
    if (begins) {
        if (!resources_ || resources_->context.getContext().ptr() != cv::ocl::Context::getDefault().ptr()) {
            resources_ = std::make_shared<Resources>();
            recordings_.clear();
        }
        firstPosition_ = position;
        std::shared_ptr<Recording>& recording = recordings_[position];
        if (!recording)
            recording = std::make_shared<Recording>();
        segment_ = std::make_shared<Segment>(recording, resources_);
    }
    const Recording* before = segment_->recording().get();
    if (!segment_->add(call, inputs, outputs))
        return record(call, inputs, outputs, runsNow);
    lastPosition_ = position;
    if (begins || segment_->recording().get() != before) {
        recordings_[firstPosition_] = segment_->recording();
        segment_->recording()->lastUse = ++segments_;
    }
    if (runsNow)
        closeSegment();
    else if (begins)
        segment_->startEarly();
}

void Tracer::runThroughCopies(const std::shared_ptr<const Call>& call, std::vector<cv::UMat> inputs,
                              const std::vector<cv::UMat>& outputs) {
    for (cv::UMat& input : inputs) {
        if (!needsCopy(input))
            continue;
        cv::UMat copy = allocateLike(input, input.depth());
        input.getMat(cv::ACCESS_READ).clone().copyTo(copy);
        input = copy;
    }
    std::vector<cv::UMat> results = outputs;
    for (cv::UMat& result : results)
        if (needsCopy(result))
            result = allocateLike(result, result.depth());
    record(call, inputs, results, true);
    for (size_t i = 0; i < outputs.size(); ++i)
        if (results[i].u != outputs[i].u)
            results[i].getMat(cv::ACCESS_READ).copyTo(outputs[i].getMat(cv::ACCESS_RW));
}

void Tracer::trace(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
                   const std::vector<cv::UMat>& outputs, bool runsNow) {
    const auto any = [&](bool (*holds)(const cv::UMat&)) {
        return std::any_of(inputs.begin(), inputs.end(), holds) || std::any_of(outputs.begin(), outputs.end(), holds);
    };
    const bool borrows = any(isBorrowed);
    // Nothing stays owed that depends on borrowed memory.
    if (borrows)
        closeSegment();
    if (any(needsCopy))
        runThroughCopies(call, inputs, outputs);
    else
        record(call, inputs, outputs, runsNow || borrows);
    if (borrows)
        cv::ocl::finish();
}

std::vector<const Recording*> Tracer::recordings() const {
    std::vector<const Recording*> used;
    for (const auto& [position, recording] : recordings_)
        if (recording->executable() != nullptr)
            used.push_back(recording.get());
    std::sort(used.begin(), used.end(), [](const Recording* a, const Recording* b) { return a->lastUse > b->lastUse; });
    return used;
}

} // namespace ocl4dnn
