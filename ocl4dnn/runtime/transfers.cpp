#include "ocl4dnn/runtime/transfers.hpp"

#include "ocl4dnn/runtime/error.hpp"
#include "ocl4dnn/runtime/locked_memory.hpp"

#include <opencv2/core/ocl.hpp>

#include <optional>
#include <utility>

namespace ocl4dnn {
namespace {

/// The latest of the calling thread's uploads that nobody has waited for. Its queue keeps their order.
thread_local cl_event pendingUpload = nullptr;

/// The size of a block on the host, or 0 if it has gaps.
size_t denseBytes(int dims, const size_t* sizes, const size_t* steps) {
    size_t bytes = sizes[dims - 1];
    for (int axis = dims - 2; axis >= 0; --axis)
        bytes = steps[axis] == bytes ? bytes * sizes[axis] : 0;
    return bytes;
}

/// Serves one buffer and dies with it. OpenCV's own allocator does the work.
class Transfers final : public cv::MatAllocator {
public:
    /// Null for a buffer that is served already, or that borrows host memory.
    static Transfers* serve(const cv::UMat& array, const cv::Mat& host) {
        if (!isOnDevice(array) || array.u->currAllocator != cv::ocl::getOpenCLAllocator() || array.u->tempUMat())
            return nullptr;
        auto* transfers = new Transfers;
        transfers->host_ = host;
        array.u->currAllocator = transfers;
        return transfers;
    }

    void lock(size_t bytes) const {
        if (locked_ && locked_->covers(bytes))
            return;
        locked_.reset();
        if (LockedMemory::suits(bytes) && bytes <= host_.total() * host_.elemSize())
            locked_.emplace(host_.data, bytes);
    }

    void upload(cv::UMatData* data, const void* from, int dims, const size_t* sizes, const size_t* offsets,
                const size_t* steps, const size_t* fromSteps) const override {
        const size_t bytes = denseBytes(dims, sizes, fromSteps);
        if (!overlaps || from != host_.data || bytes != host_.total() * host_.elemSize() || data->refcount > 0 ||
            denseBytes(dims, sizes, steps) != bytes ||
            std::any_of(offsets, offsets + dims, [](size_t offset) { return offset > 0; }))
            return beforeTransfer(data, from, bytes)->upload(data, from, dims, sizes, offsets, steps, fromSteps);
        lock(bytes);
        cl_event event = nullptr;
        checkOpenCL(clEnqueueWriteBuffer(currentQueue(), static_cast<cl_mem>(data->handle), CL_FALSE, 0, bytes, from, 0,
                                         nullptr, &event),
                    "clEnqueueWriteBuffer");
        if (cl_event earlier = std::exchange(pendingUpload, event))
            clReleaseEvent(earlier);
        data->markHostCopyObsolete(true);
        data->markDeviceCopyObsolete(false);
    }

    void download(cv::UMatData* data, void* to, int dims, const size_t* sizes, const size_t* offsets,
                  const size_t* steps, const size_t* toSteps) const override {
        int first = 0;
        while (dims - first > 2 && sizes[first] == 1 && offsets[first] == 0)
            ++first;
        beforeTransfer(data, to, denseBytes(dims, sizes, toSteps))
            ->download(data, to, dims - first, sizes + first, offsets + first, steps + first, toSteps + first);
    }

    void deallocate(cv::UMatData* data) const override {
        retire(data);
        data->currAllocator->deallocate(data);
    }

    cv::UMatData* allocate(int dims, const int* sizes, int type, void* memory, size_t* steps, cv::AccessFlag access,
                           cv::UMatUsageFlags usage) const override {
        return own_->allocate(dims, sizes, type, memory, steps, access, usage);
    }
    bool allocate(cv::UMatData* data, cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
        return own_->allocate(data, access, usage);
    }
    void map(cv::UMatData* data, cv::AccessFlag access) const override { own_->map(data, access); }
    void unmap(cv::UMatData* data) const override { own_->unmap(data); }
    void copy(cv::UMatData* from, cv::UMatData* to, int dims, const size_t* sizes, const size_t* fromOffsets,
              const size_t* fromSteps, const size_t* toOffsets, const size_t* toSteps, bool sync) const override {
        own_->copy(from, to, dims, sizes, fromOffsets, fromSteps, toOffsets, toSteps, sync);
    }

    mutable bool overlaps = false;

private:
    /// May delete this object. Returns the allocator that does the transfer.
    const cv::MatAllocator* beforeTransfer(cv::UMatData* data, const void* host, size_t bytes) const {
        const cv::MatAllocator* own = own_;
        if (host == host_.data)
            lock(bytes);
        else if (!host_.empty())
            retire(data);
        return own;
    }

    void retire(cv::UMatData* data) const {
        data->currAllocator = own_;
        delete this;
    }

    const cv::MatAllocator* own_ = cv::ocl::getOpenCLAllocator();
    cv::Mat host_;
    mutable std::optional<LockedMemory> locked_;
};

} // namespace

bool gainsFromLocking(const cv::UMat& array) {
    return LockedMemory::pays(array.total() * array.elemSize());
}

void lockOnTransfer(const cv::UMat& array, const cv::Mat& host) {
    // Memory that the cv::Mat does not own could be freed while it is locked.
    if (host.u != nullptr && host.isContinuous())
        Transfers::serve(array, host);
}

void lockNow(const cv::UMat& array, const cv::Mat& host) {
    lockOnTransfer(array, host);
    if (const auto* transfers = dynamic_cast<const Transfers*>(array.u->currAllocator))
        transfers->lock(array.total() * array.elemSize());
}

void overlapUploads(const cv::UMat& array) {
    if (const auto* transfers = dynamic_cast<const Transfers*>(array.u->currAllocator))
        transfers->overlaps = true;
}

UploadOverlap::~UploadOverlap() {
    if (cl_event event = std::exchange(pendingUpload, nullptr)) {
        // A failure shows in the next call on the queue.
        clWaitForEvents(1, &event);
        clReleaseEvent(event);
    }
}

void allowDownloadOfViews(const cv::UMat& view) {
    Transfers::serve(view, {});
}

} // namespace ocl4dnn
