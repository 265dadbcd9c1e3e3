#include "ocl4dnn/runtime/transfers.hpp"

#include "ocl4dnn/runtime/error.hpp"
#include "ocl4dnn/runtime/plan.hpp"

#include <cstring>

namespace ocl4dnn {
namespace {

/// Below the first, waking the threads costs what they save. The second bounds the memory that is locked.
constexpr size_t leastStagedBytes = size_t{1} << 20;
constexpr size_t mostStagedBytes = size_t{256} << 20;
/// A large upload goes in pieces, so that one crosses the bus while the next is copied.
constexpr size_t uploadPiece = size_t{4} << 20;

/// Host memory that the driver has locked, and that stays mapped. It is empty if the driver refuses.
class PinnedMemory {
public:
    explicit PinnedMemory(size_t bytes) {
        auto* context = static_cast<cl_context>(cv::ocl::Context::getDefault().ptr());
        buffer_.reset(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr));
        if (buffer_)
            data_ = clEnqueueMapBuffer(currentQueue(), buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                       nullptr, nullptr, nullptr);
        size_ = data_ != nullptr ? bytes : 0;
    }
    PinnedMemory(const PinnedMemory&) = delete;
    PinnedMemory& operator=(const PinnedMemory&) = delete;
    ~PinnedMemory() {
        if (data_ == nullptr)
            return;
        auto* queue = static_cast<cl_command_queue>(queue_.ptr());
        clEnqueueUnmapMemObject(queue, buffer_.get(), data_, 0, nullptr, nullptr);
        clFinish(queue);
    }

    void* data() const { return data_; }
    size_t size() const { return size_; }

private:
    cv::ocl::Queue queue_ = cv::ocl::Queue::getDefault();
    OwnedBuffer buffer_{nullptr, clReleaseMemObject};
    void* data_ = nullptr;
    size_t size_ = 0;
};

void copyInParallel(void* to, const void* from, size_t bytes) {
    const size_t bytesPerTask = size_t{256} << 10;
    cv::parallel_for_({0, static_cast<int>((bytes + bytesPerTask - 1) / bytesPerTask)}, [&](const cv::Range& tasks) {
        const size_t start = tasks.start * bytesPerTask;
        std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start,
                    std::min(bytes, tasks.end * bytesPerTask) - start);
    });
}

/// The size of a block on the host, or 0 if it has gaps.
size_t denseBytes(int dims, const size_t* sizes, const size_t* steps) {
    size_t bytes = sizes[dims - 1];
    for (int axis = dims - 2; axis >= 0; --axis)
        bytes = steps[axis] == bytes ? bytes * sizes[axis] : 0;
    return bytes;
}

/// Serves one buffer and dies with it. OpenCV's own allocator does whatever this one has no better way for.
class Transfers final : public cv::MatAllocator {
public:
    /// Null for a buffer that is served already, or that borrows host memory.
    static Transfers* serve(const cv::UMat& array, const void* stagedTarget) {
        if (!isOnDevice(array) || array.u->currAllocator != cv::ocl::getOpenCLAllocator() || array.u->tempUMat())
            return nullptr;
        auto* transfers = new Transfers;
        transfers->stagedTarget_ = stagedTarget;
        array.u->currAllocator = transfers;
        return transfers;
    }

    /// Null where a transfer of this size is not staged.
    void* staging(size_t bytes) const {
        if (bytes < leastStagedBytes || bytes > mostStagedBytes)
            return nullptr;
        if (!staging_ || staging_->size() < bytes)
            staging_.emplace(bytes);
        return staging_->data();
    }

    void upload(cv::UMatData* data, const void* from, int dims, const size_t* sizes, const size_t* offsets,
                const size_t* steps, const size_t* fromSteps) const override {
        // A buffer that has been mapped has a copy on the host, which OpenCV writes to instead.
        const bool direct = denseBytes(dims, sizes, fromSteps) == data->size && data->data == nullptr;
        auto* pinned = static_cast<char*>(direct ? staging(data->size) : nullptr);
        if (pinned == nullptr)
            return own_->upload(data, from, dims, sizes, offsets, steps, fromSteps);
        const auto* source = static_cast<const char*>(from);
        size_t sent = 0;
        for (; data->size - sent >= 2 * uploadPiece; sent += uploadPiece) {
            copyInParallel(pinned + sent, source + sent, uploadPiece);
            checkOpenCL(clEnqueueWriteBuffer(currentQueue(), static_cast<cl_mem>(data->handle), CL_FALSE, sent,
                                             uploadPiece, pinned + sent, 0, nullptr, nullptr),
                        "clEnqueueWriteBuffer");
            clFlush(currentQueue());
        }
        // OpenCV's upload of the rest waits for all pieces, and marks the device's copy as the current one.
        const size_t rest = data->size - sent;
        const size_t step = 1;
        copyInParallel(pinned + sent, source + sent, rest);
        own_->upload(data, pinned + sent, 1, &rest, &sent, &step, &step);
    }

    void download(cv::UMatData* data, void* to, int dims, const size_t* sizes, const size_t* offsets,
                  const size_t* steps, const size_t* toSteps) const override {
        const size_t bytes = denseBytes(dims, sizes, toSteps);
        void* pinned = to == stagedTarget_ ? staging(bytes) : nullptr;
        int first = 0;
        while (dims - first > 2 && sizes[first] == 1 && offsets[first] == 0)
            ++first;
        own_->download(data, pinned != nullptr ? pinned : to, dims - first, sizes + first, offsets + first,
                       steps + first, toSteps + first);
        if (pinned != nullptr)
            copyInParallel(to, pinned, bytes);
        if (stagedTarget_ != nullptr && to != stagedTarget_)
            retire(data);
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

private:
    void retire(cv::UMatData* data) const {
        data->currAllocator = own_;
        delete this;
    }

    const cv::MatAllocator* own_ = cv::ocl::getOpenCLAllocator();
    const void* stagedTarget_ = nullptr;
    mutable std::optional<PinnedMemory> staging_;
};

} // namespace

bool gainsFromStaging(const cv::UMat& array) {
    return array.total() * array.elemSize() >= leastStagedBytes && !cv::ocl::Device::getDefault().hostUnifiedMemory();
}

void stageUploads(const cv::UMat& array) {
    // The first upload is over by now, and a steady forward must create no buffer.
    if (const Transfers* transfers = Transfers::serve(array, nullptr))
        transfers->staging(array.u->size);
}

void stageDownloads(const cv::UMat& array, const void* host) {
    Transfers::serve(array, host);
}

void allowDownloadOfViews(const cv::UMat& view) {
    Transfers::serve(view, nullptr);
}

} // namespace ocl4dnn
