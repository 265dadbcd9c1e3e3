#include "ocl4dnn/runtime/plan.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <unordered_map>

namespace ocl4dnn {
namespace {

void materialize(Storage& storage) {
    if (!storage.device.empty())
        return;
    cv::UMat memory = allocateOnDevice(storage.bytes);
    if (storage.kind == Storage::Kind::Constant)
        checkOpenCL(clEnqueueWriteBuffer(currentQueue(), static_cast<cl_mem>(memory.handle(cv::ACCESS_WRITE)), CL_TRUE,
                                         0, storage.bytes, storage.host.data, 0, nullptr, nullptr),
                    "clEnqueueWriteBuffer");
    storage.device = memory;
}

} // namespace

Launch::Launch(Program program, std::array<size_t, 3> groups, int groupSize)
    : program_(std::move(program)), global_{groups[0] * groupSize, groups[1], groups[2]}, local_{static_cast<size_t>(
                                                                                                     groupSize),
                                                                                                 1, 1} {
    program_.define("GROUP_SIZE", groupSize);
}

Launch& Launch::in(const Tensor& tensor) {
    if (tensor)
        buffers_.push_back({argumentCount_++, tensor.storage, {}});
    else
        value(cl_mem{});
    return value(tensor.offset);
}

Launch& Launch::out(const Tensor& tensor) {
    if (tensor && tensor.isConstant()) {
        derives_ = tensor.storage;
        runsOnce_ = true;
    }
    return in(tensor);
}

Launch& Launch::bytes(const void* data, size_t size) {
    const auto* first = static_cast<const char*>(data);
    values_.push_back({argumentCount_++, {first, first + size}});
    return *this;
}

void Launch::createKernel(const Device& device) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(builtProgram(program_), program_.name.c_str(), &status);
    checkOpenCL(status, "clCreateKernel");
    kernel_.reset(kernel, clReleaseKernel);
    auto* const id = static_cast<cl_device_id>(cv::ocl::Device::getDefault().ptr());
    size_t items = 0;
    cl_ulong localBytes = 0;
    checkOpenCL(clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, nullptr),
                "clGetKernelWorkGroupInfo");
    checkOpenCL(clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof localBytes, &localBytes, nullptr),
                "clGetKernelWorkGroupInfo");
    if (items < local_[0])
        throw Unfit(program_, cv::format("needs %zu work-items, but may have %zu", local_[0], items),
                    static_cast<int>(items));
    if (localBytes > device.localBytes)
        throw Unfit(program_, cv::format("needs %zu bytes of local memory, but may have %zu", size_t{localBytes},
                                         device.localBytes));
    for (const Bytes& value : values_)
        checkOpenCL(clSetKernelArg(kernel, value.position, value.data.size(), value.data.data()), "clSetKernelArg");
}

void Launch::bindConstants() {
    for (Buffer& buffer : buffers_) {
        if (buffer.storage->kind < Storage::Kind::Constant)
            continue;
        materialize(*buffer.storage);
        buffer.memory = buffer.storage->device;
        setBuffer(buffer, buffer.memory.u->handle);
    }
}

void Launch::setBuffer(const Buffer& buffer, void* memory) const {
    checkOpenCL(clSetKernelArg(kernel_.get(), buffer.position, sizeof(cl_mem), &memory), "clSetKernelArg");
}

void Launch::bindScratch(const Workspace& workspace) const {
    for (const Buffer& buffer : buffers_)
        if (buffer.storage->kind == Storage::Kind::Scratch)
            setBuffer(buffer, workspace.buffers[buffer.storage->index].u->handle);
}

bool Launch::bindSlots(const std::vector<cl_mem>& slots) const {
    for (const Buffer& buffer : buffers_) {
        if (buffer.storage->kind != Storage::Kind::Slot)
            continue;
        if (slots.at(buffer.storage->index) == nullptr)
            return false;
        setBuffer(buffer, slots[buffer.storage->index]);
    }
    return true;
}

void Launch::enqueue(cl_command_queue queue, std::vector<Event>* events) const {
    cl_event event = nullptr;
    checkOpenCL(clEnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, global_.data(), local_.data(), 0, nullptr,
                                       events ? &event : nullptr),
                "clEnqueueNDRangeKernel");
    if (events)
        events->emplace_back(event, clReleaseEvent);
}

Plan::Plan(Device device, Settings settings, Chooser chooser)
    : device_(std::move(device)), settings_(std::move(settings)), chooser_(std::move(chooser)) {}

Tensor Plan::reserve(Storage::Kind kind, const Shape& shape, Type type) const {
    Tensor tensor = Tensor::slot(0, shape, type);
    tensor.storage->kind = kind;
    tensor.storage->bytes = static_cast<size_t>(tensor.count()) * sizeOf(type);
    if (tensor.storage->bytes > device_.maxAllocation)
        reject(cv::format("a temporary of %zu bytes is past the device's largest allocation of %zu bytes",
                          tensor.storage->bytes, device_.maxAllocation));
    return tensor;
}

Tensor Plan::scratch(const Shape& shape, Type type) {
    return reserve(Storage::Kind::Scratch, shape, type);
}

Tensor Plan::derivedFrom(const Tensor& source, const Shape& shape, Type type) {
    if (!source.isConstant())
        return scratch(shape, type);
    Tensor tensor = reserve(Storage::Kind::Derived, shape, type);
    const std::string key = toString(source.shape) + toString(source.strides) + std::to_string(source.offset) +
                            toString(shape) + nameOf(type);
    tensor.storage = source.storage->packings.emplace(key, tensor.storage).first->second;
    return tensor;
}

void Plan::addOnce(const std::function<void()>& add) {
    size_t index = launches_.size();
    for (add(); index < launches_.size(); ++index)
        launches_[index].runsOnce_ = true;
}

Launch& Plan::launch(Program program, std::array<size_t, 3> groups, int groupSize) {
    if (device_.exactDivision)
        program.options += " -cl-fp32-correctly-rounded-divide-sqrt";
    return launches_.emplace_back(std::move(program), groups, groupSize);
}

Launch& Plan::launch(Program program, int items) {
    return launch(std::move(program), {static_cast<size_t>(divideUp(items, device_.groupSize)), 1, 1},
                  device_.groupSize);
}

size_t Plan::choose(Choice choice) {
    const std::vector<std::string>& candidates = choice.candidates;
    const auto fits = [this](const std::string& candidate) { return unfit.count(candidate) == 0; };
    const auto best = std::find_if(candidates.begin(), candidates.end(), fits);
    if (best == candidates.end())
        throw Unsupported("no kernel fits this device for " + choice.problem);
    choice.chosen = chooser_ ? chooser_(choice) : 0;
    if (!fits(candidates[choice.chosen]))
        choice.chosen = best - candidates.begin();
    return choices_.emplace_back(std::move(choice)).chosen;
}

std::vector<const Program*> Plan::programs() const {
    std::vector<const Program*> programs;
    programs.reserve(launches_.size());
    for (const Launch& launch : launches_)
        programs.push_back(&launch.program_);
    return programs;
}

std::vector<std::string> Plan::kernelNames(size_t first) const {
    std::vector<std::string> names;
    for (size_t i = first; i < launches_.size(); ++i)
        if (!launches_[i].runsOnce_)
            names.push_back(launches_[i].program_.name);
    return names;
}

void Plan::placeScratch() {
    std::vector<Lifetime> lifetimes;
    std::unordered_map<Storage*, size_t> indices;
    for (size_t i = 0; i < launches_.size(); ++i) {
        for (const Launch::Buffer& buffer : launches_[i].buffers_) {
            if (buffer.storage->kind != Storage::Kind::Scratch)
                continue;
            const auto [entry, isNew] = indices.emplace(buffer.storage.get(), lifetimes.size());
            if (isNew)
                lifetimes.push_back({i, i, buffer.storage->bytes});
            lifetimes[entry->second].last = i;
        }
    }
    const MemoryPlan memory = planMemory(lifetimes);
    for (const auto& [storage, index] : indices)
        storage->index = memory.buffers[index];
    scratchBytes_ = memory.sizes;
}

void Plan::dropComputed() {
    const auto isComputed = [](const Launch& launch) { return launch.derives_ && launch.derives_->isComputed; };
    launches_.erase(std::remove_if(launches_.begin(), launches_.end(), isComputed), launches_.end());
}

void Plan::build() {
    if (isBuilt_)
        return;
    dropComputed();
    buildPrograms(programs());
    for (Launch& launch : launches_)
        launch.createKernel(device_);
    isBuilt_ = true;
}

void Plan::prepare(Workspace& workspace) {
    build();
    dropComputed();
    placeScratch();
    workspace.grow(scratchBytes_);
    for (Launch& launch : launches_) {
        launch.bindConstants();
        if (!launch.runsOnce_)
            continue;
        launch.bindScratch(workspace);
        launch.enqueue(currentQueue(), nullptr);
        // Unpacked weights are freed one by one, unless a launch that stays holds them.
        for (Launch::Buffer& buffer : launch.buffers_) {
            buffer.memory.release();
            if (buffer.storage->kind == Storage::Kind::Constant)
                buffer.storage->device.release();
        }
    }
    for (const Launch& launch : launches_)
        if (launch.derives_)
            launch.derives_->isComputed = true;
    const auto hasRun = [](const Launch& launch) { return launch.runsOnce_; };
    launches_.erase(std::remove_if(launches_.begin(), launches_.end(), hasRun), launches_.end());
    prepared_ = true;
}

void Plan::beginRun(Workspace& workspace) {
    workspace.relay.recall();
    ++workspace.runs;
    if (!prepared_)
        prepare(workspace);
    workspace.grow(scratchBytes_);
    if (const std::pair<const Workspace*, uint64_t> state{&workspace, workspace.allocations}; bound_ != state) {
        for (const Launch& launch : launches_)
            launch.bindScratch(workspace);
        bound_ = state;
    }
}

bool Plan::enqueueNext(const std::vector<cl_mem>& slots, cl_command_queue queue, size_t& next,
                       std::vector<Event>* events) const {
    if (next == launches_.size() || !launches_[next].bindSlots(slots))
        return false;
    launches_[next].enqueue(queue, events);
    ++next;
    return true;
}

void Plan::run(const std::vector<cl_mem>& slots, Workspace& workspace, size_t& next, std::vector<Event>* events) {
    beginRun(workspace);
    for (cl_command_queue queue = currentQueue(); enqueueNext(slots, queue, next, events);) {
    }
}

void Plan::start(const std::vector<cl_mem>& slots, Workspace& workspace, size_t& next) {
    // Fewer launches are through before another thread is awake.
    const size_t leastRelayed = 12;
    if (launches_.size() < leastRelayed || cv::getNumThreads() < 2)
        return run(slots, workspace, next, nullptr);
    beginRun(workspace);
    workspace.relay.start([this, slots, queue = cv::ocl::Queue::getDefault(), &next] {
        return enqueueNext(slots, static_cast<cl_command_queue>(queue.ptr()), next, nullptr);
    });
}

void Plan::run(const std::vector<cv::UMat>& slots, Workspace& workspace, std::vector<Event>* events) {
    std::vector<cl_mem> handles(slots.size());
    std::transform(slots.begin(), slots.end(), handles.begin(),
                   [](const cv::UMat& slot) { return static_cast<cl_mem>(slot.handle(cv::ACCESS_RW)); });
    size_t end = 0;
    run(handles, workspace, end, events);
    CV_Assert(end == launches_.size());
}

} // namespace ocl4dnn
