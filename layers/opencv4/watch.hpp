// Net's buffers behave as though every layer had run. A buffer that is owed values, or whose contents are needed to
// compute such values, is watched: its allocator is replaced, so that every access by anyone else arrives here first.
//
// UMat::handle(), and so every kernel argument, arrives at unmap() while the device's copy is marked obsolete.
// Reads and writes look alike there and in map(), so both count as both. OpenCV may hold its lock on the buffer
// meanwhile, which does not nest: whatever runs from here uses OpenCL directly.
#pragma once

#include "ocl4dnn/runtime/memory.hpp"

#include <opencv2/core/ocl.hpp>

#include <algorithm>

namespace ocl4dnn {

class Segment;
class Watch;

/// Bytes of a buffer.
struct Span {
    size_t begin;
    size_t end;

    static Span of(const cv::UMat& blob) { return {blob.offset, blob.offset + blob.total() * blob.elemSize()}; }
    bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
    size_t size() const { return end - begin; }
};

/// A part of a layer's output that has not been written yet.
struct Debt {
    Span span;
    std::shared_ptr<Segment> segment;
    /// Which of the segment's results, and where in the buffer it starts.
    int result;
    size_t origin;
};

/// Buffers that keep what was overwritten. They are used again, so that a steady forward allocates nothing.
class Spares {
public:
    void reserve(size_t bytes);
    cv::UMat take(size_t bytes);

private:
    std::vector<cv::UMat> buffers_;
};

/// What the segments of one net share. They may outlive it.
struct Resources {
    cv::ocl::OpenCLExecutionContext context = cv::ocl::OpenCLExecutionContext::getCurrent();
    Workspace workspace;
    Spares spares;
};

/// What a buffer held when a layer read it, for as long as somebody holds this.
class Contents {
public:
    cl_mem handle() const { return static_cast<cl_mem>(data()->handle); }
    size_t bytes() const { return data()->size; }

private:
    friend class Watch;
    const cv::UMatData* data() const { return kept_.u != nullptr ? kept_.u : buffer_; }

    const cv::UMatData* buffer_ = nullptr;
    /// Once the buffer has been overwritten or released.
    cv::UMat kept_;
    std::shared_ptr<Resources> resources_;
};

/// Belongs to its buffer, and ends with it or when nothing is left to watch for.
class Watch final : public cv::MatAllocator, public std::enable_shared_from_this<Watch> {
public:
    /// Whether kernels can use the blob where it lies.
    static bool isUsable(const cv::UMat& blob);
    static Watch* find(const cv::UMat& blob) { return static_cast<Watch*>(blob.u->userdata); }
    static Watch& of(const cv::UMat& blob);

    /// Ordered, and apart from each other.
    const std::vector<Debt>& debts() const { return debts_; }
    /// In the place of what was owed there.
    void owe(Debt debt);
    /// Has what is owed there written.
    void settle(Span span);
    std::shared_ptr<Contents> contents(const std::shared_ptr<Resources>& resources);

    /// For a segment that pays. Contents that only `expendable` holds are not kept.
    cl_mem prepareWrite(const std::vector<std::shared_ptr<Contents>>& expendable);
    void forgive(Span span);
    /// Ends the watch if it has no purpose any more.
    void review();

    cv::UMatData* allocate(int dims, const int* sizes, int type, void* memory, size_t* steps, cv::AccessFlag access,
                           cv::UMatUsageFlags usage) const override;
    bool allocate(cv::UMatData* data, cv::AccessFlag access, cv::UMatUsageFlags usage) const override;
    void deallocate(cv::UMatData* data) const override;
    void map(cv::UMatData* data, cv::AccessFlag access) const override;
    void unmap(cv::UMatData* data) const override;
    void download(cv::UMatData* data, void* to, int dims, const size_t* sizes, const size_t* offsets,
                  const size_t* steps, const size_t* toSteps) const override;
    void upload(cv::UMatData* data, const void* from, int dims, const size_t* sizes, const size_t* offsets,
                const size_t* steps, const size_t* fromSteps) const override;
    void copy(cv::UMatData* from, cv::UMatData* to, int dims, const size_t* sizes, const size_t* fromOffsets,
              const size_t* fromSteps, const size_t* toOffsets, const size_t* toSteps, bool sync) const override;

private:
    void arm();
    void disarm();
    void end();
    /// Settles everything and ends, since anything may happen to the buffer now.
    void yield();
    /// `isReplaced` says that all of the buffer is about to be overwritten.
    void setContentsAside(bool isReplaced);
    /// Runs a transfer with the buffer's own allocator.
    template <class Transfer>
    void pass(const Transfer& transfer);

    /// Null once the watch has ended.
    cv::UMatData* buffer_ = nullptr;
    std::shared_ptr<Watch> self_;
    const cv::MatAllocator* own_ = nullptr;
    bool copiesOnMap_ = false;
    std::vector<Debt> debts_;
    std::weak_ptr<Contents> contents_;
};

} // namespace ocl4dnn
