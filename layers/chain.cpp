// How a chain runs. chain_planning.cpp makes its plan.
#include "layers/chain.hpp"

#include "layers/host.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

thread_local bool keepsEvents = false;

/// Halves hold every integer up to this one.
constexpr size_t largestHalfIndex = 2048;

bool sharesMemory(const cv::UMat& a, const cv::UMat& b) {
    return a.u == b.u && a.offset == b.offset;
}

/// Makes the output the input under another shape. Net meant them to be one, but the input may have been replaced.
void passOn(const cv::UMat& input, cv::UMat& output) {
    if (!sharesMemory(input, output))
        output = input.reshape(1, output.dims, shapeOf(output).data());
}

bool hasShape(const cv::UMat& blob, const Shape& shape) {
    if (shape.size() == 1)
        return blob.dims == 2 && blob.rows == shape[0] && blob.cols == 1;
    return std::equal(shape.begin(), shape.end(), blob.size.p, blob.size.p + blob.dims);
}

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

/// Kernels need one run of device memory. Net's blobs end up on the host when an allocation fails.
bool needsStaging(const cv::UMat& blob) {
    return !blob.empty() && (!isOnDevice(blob) || !blob.isContinuous());
}

} // namespace

Chain::KeepEvents::KeepEvents() {
    keepsEvents = true;
}

Chain::KeepEvents::~KeepEvents() {
    keepsEvents = false;
}

void Chain::visit(const Node& member, const std::vector<cv::UMat>& inputs, std::vector<cv::UMat>& outputs) {
    const size_t index = std::find(members_.begin(), members_.end(), &member) - members_.begin();
    if (index > launcher_)
        return passOn(inputs.at(0), outputs.at(0));
    if (head().isIdle()) {
        place_ = Place::InPlace;
        return passOn(inputs.at(0), outputs.at(0));
    }
    if (trunk_ && trunk_->place_ == Place::Device) {
        place_ = Place::Branch;
        if (index == launcher_)
            outputs.at(0) = *trunk_->branchMemory_;
        return;
    }
    if (members_.size() == 1 && !branch_ &&
        (inputs.size() != firstSlot_[1] || inputs.size() + outputs.size() != slots_.size()))
        layOutSlots(inputs.size(), outputs.size());
    const size_t ownInputs = firstSlot_[index + 1] - firstSlot_[index];
    for (size_t i = 0; i < ownInputs; ++i)
        if (slots_[firstSlot_[index] + i].inMemory)
            blobs_[firstSlot_[index] + i] = inputs.at(i);
    // Net has skipped a sum and passes its other input along.
    if (head().skipped.size() == 2)
        blobs_[firstSlot_[1] + 1 - inputFrom(head(), *members_[1])] = inputs.at(ownInputs);
    if (index < launcher_)
        return;

    // The blobs belong to the caller, whatever happens.
    const auto release = [](std::vector<cv::UMat>* blobs) {
        for (cv::UMat& blob : *blobs)
            blob.release();
    };
    const std::unique_ptr<std::vector<cv::UMat>, decltype(release)> borrowed(&blobs_, release);
    launch(outputs);
}

bool Chain::updateSlots() {
    bool changed = false;
    for (size_t i = 0; i < slots_.size(); ++i) {
        Slot& slot = slots_[i];
        const cv::UMat& blob = blobs_[i];
        const size_t offset = needsStaging(blob) ? 0 : blob.offset;
        if (!slot.inMemory || (hasShape(blob, slot.shape) && slot.depth == blob.type() && slot.byteOffset == offset))
            continue;
        slot = {hasShape(blob, slot.shape) ? slot.shape : shapeOf(blob), blob.type(), offset};
        changed = true;
    }
    return changed;
}

void Chain::replaceOutputs(std::vector<cv::UMat>& outputs) {
    ownOutputs_.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
        const bool widens = head().adapter.has(i == 0 ? Adapter::FirstOutputIndexes : Adapter::SecondOutputIndexes) &&
                            realDepth(outputs[i].depth()) == CV_16F && blobs_[0].total() > largestHalfIndex;
        if (!widens && !outputAside_)
            continue;
        if (ownOutputs_[i].size != outputs[i].size)
            ownOutputs_[i] = allocateLike(outputs[i], widens ? CV_32F : outputs[i].depth());
        outputs[i] = ownOutputs_[i];
    }
}

void Chain::serveConstant(std::vector<cv::UMat>& outputs) {
    place_ = Place::Constant;
    const Node& node = head();
    if (node.reader && std::count(node.reader->constantInputs.begin(), node.reader->constantInputs.end(), &node) > 0)
        return;
    if (ownOutputs_.empty()) {
        const cv::Mat values = node.adapter.constant(viewOf(0));
        const bool widens = realDepth(outputs[0].depth()) == CV_16F && holdsIntegersPast(values, largestHalfIndex);
        cv::UMat memory = allocateLike(outputs[0], widens ? CV_32F : outputs[0].depth());
        upload(values.reshape(1, shapeOf(memory)), memory);
        ownOutputs_.push_back(memory);
    }
    outputs[0] = ownOutputs_[0];
}

void Chain::launch(std::vector<cv::UMat>& outputs) {
    const void* context = cv::ocl::Context::getDefault().ptr();
    if (context_ && context_ != context) {
        workspace_ = std::make_shared<Workspace>();
        ownOutputs_.clear();
        if (branch_)
            branchMemory_->release();
        planned_ = false;
    }
    context_ = context;
    if (!head().adapter.constant)
        replaceOutputs(outputs);
    std::copy(outputs.begin(), outputs.end(), blobs_.begin() + static_cast<ptrdiff_t>(firstSlot_.back()));
    if (branch_) {
        if (branchMemory_->empty())
            *branchMemory_ = allocateLike(outputs[0], outputs[0].depth());
        blobs_.back() = *branchMemory_;
    }
    collectState(currentState_);
    if (updateSlots() || !planned_ || currentState_ != plannedState_)
        makePlan();

    if (head().adapter.constant)
        serveConstant(outputs);
    else if (plan_)
        runOnDevice();
    else
        runOnHost(outputs);
}

void Chain::runOnDevice() {
    std::vector<std::pair<size_t, cv::UMat>> stagedOutputs;
    for (size_t i = 0; i < blobs_.size(); ++i) {
        if (!needsStaging(blobs_[i]))
            continue;
        cv::UMat memory = allocateLike(blobs_[i], blobs_[i].depth());
        if (i < firstSlot_.back())
            blobs_[i].getMat(cv::ACCESS_READ).clone().copyTo(memory);
        else
            stagedOutputs.emplace_back(i, blobs_[i]);
        blobs_[i] = memory;
    }
    events_.clear();
    if (plan_)
        plan_->run(blobs_, *workspace_, keepsEvents ? &events_ : nullptr);
    for (const auto& [slot, target] : stagedOutputs)
        blobs_[slot].getMat(cv::ACCESS_READ).copyTo(target.getMat(cv::ACCESS_RW));
    place_ = Place::Device;
}

void Chain::runOnHost(std::vector<cv::UMat>& outputs) {
    if (members_.size() > 1)
        reject("the blobs or weights changed after fusion, and " + hostReason_);
    if (currentSettings().strict)
        CV_Error(cv::Error::StsNotImplemented, "strict mode forbids running on the host: " + hostReason_);
    const Node& node = head();
    std::vector<cv::Mat> inputs;
    for (size_t i = 0; i < firstSlot_[1]; ++i) {
        const Tensor constant = slots_[i].inMemory ? Tensor() : viewOf(0).inputs[i];
        inputs.push_back(constant ? constant.storage->host.reshape(1, constant.shape) : download(blobs_[i]));
    }
    forwardOnHost(*node.facade.original(), inputs, outputs, !hostIsSetUp_);
    hostIsSetUp_ = true;
    place_ = Place::Host;
}

} // namespace ocl4dnn
