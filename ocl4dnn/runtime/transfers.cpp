#include "ocl4dnn/runtime/transfers.hpp"

#include "ocl4dnn/runtime/error.hpp"
#include "ocl4dnn/runtime/plan.hpp"

#include <cstring>

namespace ocl4dnn {
namespace {

/// Below the first, waking the threads costs what they save. The second bounds the memory that is locked.
constexpr size_t leastStagedBytes = size_t{2} << 20;
constexpr size_t mostStagedBytes = size_t{256} << 20;
constexpr size_t bytesPerTask = size_t{256} << 10;

/// Host memory that the driver has locked, and that stays mapped.
class PinnedMemory {
public:
    explicit PinnedMemory(size_t bytes) {
        cl_int status = CL_SUCCESS;
        auto* context = static_cast<cl_context>(cv::ocl::Context::getDefault().ptr());
        buffer_.reset(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &status));
        checkOpenCL(status, "clCreateBuffer");
        data_ = clEnqueueMapBuffer(currentQueue(), buffer_.get(), CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr,
                                   &status);
        checkOpenCL(status, "clEnqueueMapBuffer");
    }
    PinnedMemory(const PinnedMemory&) = delete;
    PinnedMemory& operator=(const PinnedMemory&) = delete;
    ~PinnedMemory() {
        auto* queue = static_cast<cl_command_queue>(queue_.ptr());
        clEnqueueUnmapMemObject(queue, buffer_.get(), data_, 0, nullptr, nullptr);
        clFinish(queue);
    }

    char* data() const { return static_cast<char*>(data_); }

private:
    cv::ocl::Queue queue_ = cv::ocl::Queue::getDefault();
    OwnedBuffer buffer_{nullptr, clReleaseMemObject};
    void* data_ = nullptr;
};

/// Serves one buffer and dies with it. OpenCV's own allocator does whatever this one has no better way for.
class Transfers final : public cv::MatAllocator {
public:
    static bool canServe(const cv::UMat& array) {
        return isOnDevice(array) && array.u->currAllocator == cv::ocl::getOpenCLAllocator() && !array.u->tempUMat();
    }

    explicit Transfers(size_t stagedBytes) {
        if (stagedBytes > 0)
            staging_.emplace(stagedBytes);
    }

    void upload(cv::UMatData* data, const void* from, int dims, const size_t* sizes, const size_t* offsets,
                const size_t* steps, const size_t* fromSteps) const override {
        size_t bytes = sizes[dims - 1];
        for (int axis = dims - 2; axis >= 0 && fromSteps[axis] == bytes; --axis)
            bytes *= sizes[axis];
        // A buffer that has been mapped has a copy on the host, which OpenCV writes to instead.
        if (!staging_ || bytes != data->size || data->data != nullptr)
            return own_->upload(data, from, dims, sizes, offsets, steps, fromSteps);
        const int tasks = static_cast<int>((bytes + bytesPerTask - 1) / bytesPerTask);
        cv::parallel_for_({0, tasks}, [&](const cv::Range& range) {
            const size_t start = range.start * bytesPerTask;
            std::memcpy(staging_->data() + start, static_cast<const char*>(from) + start,
                        std::min(bytes, range.end * bytesPerTask) - start);
        });
        own_->upload(data, staging_->data(), dims, sizes, offsets, steps, fromSteps);
    }

    void download(cv::UMatData* data, void* to, int dims, const size_t* sizes, const size_t* offsets,
                  const size_t* steps, const size_t* toSteps) const override {
        int first = 0;
        while (dims - first > 2 && sizes[first] == 1 && offsets[first] == 0)
            ++first;
        own_->download(data, to, dims - first, sizes + first, offsets + first, steps + first, toSteps + first);
    }

    void deallocate(cv::UMatData* data) const override {
        data->currAllocator = own_;
        own_->deallocate(data);
        delete this;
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
    const cv::MatAllocator* own_ = cv::ocl::getOpenCLAllocator();
    std::optional<PinnedMemory> staging_;
};

} // namespace

bool gainsFromStaging(const cv::UMat& array) {
    return isOnDevice(array) && array.u->size >= leastStagedBytes && array.u->size <= mostStagedBytes &&
           array.depth() == CV_32F && !cv::ocl::Device::getDefault().hostUnifiedMemory();
}

void stageUploads(const cv::UMat& array) {
    if (Transfers::canServe(array))
        array.u->currAllocator = new Transfers(array.u->size);
}

void allowDownloadOfViews(const cv::UMat& view) {
    if (Transfers::canServe(view))
        view.u->currAllocator = new Transfers(0);
}

} // namespace ocl4dnn
