#include "layers/opencv4/watch.hpp"

#include "layers/opencv4/segment.hpp"

#include <numeric>
#include <utility>

namespace ocl4dnn {
namespace {

/// From the first byte of a transfer's block to its last. Sizes and offsets of the last axis count bytes.
Span spanOf(int dims, const size_t* sizes, const size_t* offsets, const size_t* steps) {
    Span span{offsets[dims - 1], offsets[dims - 1] + sizes[dims - 1]};
    for (int axis = 0; axis + 1 < dims; ++axis) {
        span.begin += offsets[axis] * steps[axis];
        span.end += (offsets[axis] + sizes[axis] - 1) * steps[axis];
    }
    return span;
}

void uploadHostCopy(cv::UMatData* data) {
    if (data->deviceCopyObsolete())
        data->currAllocator->unmap(data);
}

} // namespace

void Spares::reserve(size_t bytes) {
    if (std::none_of(buffers_.begin(), buffers_.end(), [&](const cv::UMat& spare) { return spare.u->size == bytes; }))
        take(bytes);
}

cv::UMat Spares::take(size_t bytes) {
    for (const cv::UMat& spare : buffers_)
        if (spare.u->size == bytes && spare.u->urefcount == 1)
            return spare;
    return buffers_.emplace_back(allocateOnDevice(bytes));
}

bool Watch::isUsable(const cv::UMat& blob) {
    // Net's blobs end up on the host when an allocation fails. While a Mat is mapped from one, its memory counts.
    // Borrowed host memory may lack the alignment that kernels count on.
    return isOnDevice(blob) && blob.isContinuous() && blob.u->refcount == 0 &&
           reinterpret_cast<uintptr_t>(blob.u->origdata) % 64 == 0;
}

Watch& Watch::of(const cv::UMat& blob) {
    if (Watch* watch = find(blob))
        return *watch;
    uploadHostCopy(blob.u);
    const auto watch = std::make_shared<Watch>();
    watch->buffer_ = blob.u;
    watch->self_ = watch;
    watch->arm();
    return *watch;
}

void Watch::arm() {
    own_ = std::exchange(buffer_->currAllocator, this);
    copiesOnMap_ = buffer_->copyOnMap();
    buffer_->flags |= cv::UMatData::COPY_ON_MAP | cv::UMatData::DEVICE_COPY_OBSOLETE;
    buffer_->userdata = this;
}

void Watch::disarm() {
    buffer_->currAllocator = own_;
    buffer_->markDeviceCopyObsolete(false);
    if (!copiesOnMap_)
        buffer_->flags &= ~cv::UMatData::COPY_ON_MAP;
    buffer_->userdata = nullptr;
}

void Watch::end() {
    if (buffer_ == nullptr)
        return;
    disarm();
    buffer_ = nullptr;
    const std::shared_ptr<Watch> last = std::move(self_);
    std::exchange(debts_, {});
}

void Watch::review() {
    if (debts_.empty() && contents_.expired())
        end();
}

void Watch::forgive(Span span) {
    const auto overlaps = [&](const Debt& debt) { return debt.span.overlaps(span); };
    const auto first = std::find_if(debts_.begin(), debts_.end(), overlaps);
    const auto last = std::find_if_not(first, debts_.end(), overlaps);
    if (first == last)
        return;
    std::array<Debt, 2> rests{*first, last[-1]};
    rests[0].span.end = span.begin;
    rests[1].span.begin = span.end;
    auto place = debts_.erase(first, last);
    for (Debt& rest : rests)
        if (rest.span.begin < rest.span.end)
            place = debts_.insert(place, std::move(rest)) + 1;
}

void Watch::owe(Debt debt) {
    forgive(debt.span);
    const auto isLater = [&](const Debt& other) { return other.span.begin >= debt.span.end; };
    const auto place = std::find_if(debts_.begin(), debts_.end(), isLater);
    debts_.insert(place, std::move(debt));
}

void Watch::settle(Span span) {
    const std::shared_ptr<Watch> alive = shared_from_this();
    const auto overlaps = [&](const Debt& debt) { return debt.span.overlaps(span); };
    for (auto debt = debts_.begin(); (debt = std::find_if(debts_.begin(), debts_.end(), overlaps)) != debts_.end();)
        std::shared_ptr(debt->segment)->pay(*this, span);
}

std::shared_ptr<Contents> Watch::contents(const std::shared_ptr<Resources>& resources) {
    std::shared_ptr<Contents> contents = contents_.lock();
    if (!contents) {
        contents_ = contents = std::make_shared<Contents>();
        contents->buffer_ = buffer_;
    }
    contents->resources_ = resources;
    return contents;
}

void Watch::setContentsAside(bool isReplaced) {
    const std::shared_ptr<Contents> contents = contents_.lock();
    if (!contents)
        return;
    contents->resources_->workspace.relay.recall();
    const cv::UMat spare = contents->resources_->spares.take(buffer_->size);
    if (isReplaced && !buffer_->tempUMat()) {
        // The net's input, at every forward: the two trade their memory, with what says how to free it.
        std::swap(buffer_->handle, spare.u->handle);
        std::swap(buffer_->allocatorFlags_, spare.u->allocatorFlags_);
        std::swap(buffer_->allocatorContext, spare.u->allocatorContext);
    } else {
        checkOpenCL(clEnqueueCopyBuffer(currentQueue(), contents->handle(), static_cast<cl_mem>(spare.u->handle), 0, 0,
                                        buffer_->size, 0, nullptr, nullptr),
                    "clEnqueueCopyBuffer");
    }
    contents->kept_ = spare;
    contents_.reset();
}

cl_mem Watch::prepareWrite(const std::vector<std::shared_ptr<Contents>>& expendable) {
    const long holders = contents_.use_count();
    if (holders > std::count(expendable.begin(), expendable.end(), contents_.lock()))
        setContentsAside(false);
    buffer_->markHostCopyObsolete(true);
    return static_cast<cl_mem>(buffer_->handle);
}

void Watch::yield() {
    const std::shared_ptr<Watch> alive = shared_from_this();
    settle({0, SIZE_MAX});
    setContentsAside(false);
    end();
}

template <class Transfer>
void Watch::pass(const Transfer& transfer) {
    if (buffer_ == nullptr)
        return transfer();
    disarm();
    try {
        transfer();
        uploadHostCopy(buffer_);
    } catch (...) {
        arm();
        throw;
    }
    arm();
    review();
}

void Watch::map(cv::UMatData* data, cv::AccessFlag access) const {
    const_cast<Watch*>(this)->yield();
    data->currAllocator->map(data, access);
}

void Watch::unmap(cv::UMatData* /*data*/) const {
    const_cast<Watch*>(this)->yield();
}

void Watch::download(cv::UMatData* data, void* to, int dims, const size_t* sizes, const size_t* offsets,
                     const size_t* steps, const size_t* toSteps) const {
    const std::shared_ptr<Watch> watch = self_;
    watch->settle(spanOf(dims, sizes, offsets, steps));
    watch->pass([&] { data->currAllocator->download(data, to, dims, sizes, offsets, steps, toSteps); });
}

void Watch::upload(cv::UMatData* data, const void* from, int dims, const size_t* sizes, const size_t* offsets,
                   const size_t* steps, const size_t* fromSteps) const {
    const std::shared_ptr<Watch> watch = self_;
    const Span span = spanOf(dims, sizes, offsets, steps);
    const bool hasGaps = std::accumulate(sizes, sizes + dims, size_t{1}, std::multiplies<>()) < span.size();
    hasGaps ? watch->settle(span) : watch->forgive(span);
    watch->setContentsAside(!hasGaps && span.size() == data->size);
    watch->pass([&] { data->currAllocator->upload(data, from, dims, sizes, offsets, steps, fromSteps); });
}

// OpenCV calls this only for buffers with one allocator, so both are this one.
void Watch::copy(cv::UMatData* from, cv::UMatData* to, int dims, const size_t* sizes, const size_t* fromOffsets,
                 const size_t* fromSteps, const size_t* toOffsets, const size_t* toSteps, bool sync) const {
    const_cast<Watch*>(this)->yield();
    from->currAllocator->copy(from, to, dims, sizes, fromOffsets, fromSteps, toOffsets, toSteps, sync);
}

void Watch::deallocate(cv::UMatData* data) const {
    const std::shared_ptr<Watch> watch = self_;
    watch->end();
    if (const std::shared_ptr<Contents> contents = watch->contents_.lock()) {
        contents->kept_.u = data;
        contents->kept_.addref();
    } else {
        data->currAllocator->deallocate(data);
    }
}

cv::UMatData* Watch::allocate(int dims, const int* sizes, int type, void* memory, size_t* steps, cv::AccessFlag access,
                              cv::UMatUsageFlags usage) const {
    return own_->allocate(dims, sizes, type, memory, steps, access, usage);
}

bool Watch::allocate(cv::UMatData* data, cv::AccessFlag access, cv::UMatUsageFlags usage) const {
    return own_->allocate(data, access, usage);
}

} // namespace ocl4dnn
