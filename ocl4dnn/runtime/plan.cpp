#include "ocl4dnn/runtime/plan.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <climits>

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

cl_command_queue currentQueue() {
    return static_cast<cl_command_queue>(cv::ocl::Queue::getDefault().ptr());
}

bool isOnDevice(const cv::UMat& array) {
    return array.u != nullptr && array.u->handle != nullptr;
}

cv::UMat allocateOnDevice(size_t bytes) {
    cl_int status = CL_SUCCESS;
    auto* context = static_cast<cl_context>(cv::ocl::Context::getDefault().ptr());
    const OwnedBuffer buffer(clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status), clReleaseMemObject);
    if (!buffer)
        CV_Error(cv::Error::StsNoMem, cv::format("the OpenCL device could not allocate %zu bytes", bytes));
    const int columns = static_cast<int>(std::min<size_t>(bytes, INT_MAX));
    cv::UMat memory;
    cv::ocl::convertFromBuffer(buffer.get(), columns, 1, columns, CV_8U, memory);
    return memory;
}

Launch::Launch(Program program, std::array<size_t, 3> groups, int groupSize)
    : program_(std::move(program)), global_{groups[0] * groupSize, groups[1], groups[2]}, local_{static_cast<size_t>(
                                                                                                     groupSize),
                                                                                                 1, 1} {
    program_.define("GROUP_SIZE", groupSize);
}

Launch& Launch::addTensor(const Tensor& tensor, cv::AccessFlag access) {
    buffers_.push_back({argumentCount_++, tensor.storage, access});
    return value(tensor.offset);
}

Launch& Launch::bytes(const void* data, size_t size) {
    const auto* first = static_cast<const char*>(data);
    values_.push_back({argumentCount_++, {first, first + size}});
    return *this;
}

bool Launch::runsOnce() const {
    return std::any_of(buffers_.begin(), buffers_.end(), [](const Buffer& buffer) {
        return buffer.access != cv::ACCESS_READ && buffer.storage && buffer.storage->kind == Storage::Kind::Derived;
    });
}

void Launch::createKernel() {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(builtProgram(program_), program_.name.c_str(), &status);
    checkOpenCL(status, "clCreateKernel");
    kernel_.reset(kernel, clReleaseKernel);
    for (const Bytes& value : values_)
        checkOpenCL(clSetKernelArg(kernel, value.position, value.data.size(), value.data.data()), "clSetKernelArg");
}

Plan::Plan(Device device, Settings settings, Chooser chooser)
    : device_(std::move(device)), settings_(std::move(settings)), chooser_(std::move(chooser)) {}

Tensor Plan::reserve(Storage::Kind kind, const Shape& shape, Type type) const {
    Tensor tensor = Tensor::slot(static_cast<int>(scratchBytes_.size()), shape, type);
    tensor.storage->kind = kind;
    tensor.storage->bytes = static_cast<size_t>(tensor.count()) * sizeOf(type);
    if (tensor.storage->bytes > device_.maxAllocation)
        reject(cv::format("a temporary of %zu bytes is past the device's largest allocation of %zu bytes",
                          tensor.storage->bytes, device_.maxAllocation));
    return tensor;
}

Tensor Plan::scratch(const Shape& shape, Type type) {
    Tensor tensor = reserve(Storage::Kind::Scratch, shape, type);
    scratchBytes_.push_back(tensor.storage->bytes);
    return tensor;
}

Tensor Plan::derivedFrom(const Tensor& source, const Shape& shape, Type type) {
    return source.isConstant() ? reserve(Storage::Kind::Derived, shape, type) : scratch(shape, type);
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
    if (choice.candidates.empty())
        throw Unsupported("no kernel fits this device for " + choice.problem);
    choice.chosen = chooser_ ? chooser_(choice) : 0;
    return choices_.emplace_back(std::move(choice)).chosen;
}

std::vector<const Program*> Plan::programs() const {
    std::vector<const Program*> programs;
    programs.reserve(launches_.size());
    for (const Launch& launch : launches_)
        programs.push_back(&launch.program_);
    return programs;
}

std::vector<std::string> Plan::kernelNames() const {
    std::vector<std::string> names;
    for (const Launch& launch : launches_)
        if (!launch.runsOnce())
            names.push_back(launch.program_.name);
    return names;
}

void Plan::growWorkspace(Workspace& workspace) const {
    if (workspace.size() < scratchBytes_.size())
        workspace.resize(scratchBytes_.size());
    for (size_t i = 0; i < scratchBytes_.size(); ++i)
        if (workspace[i].empty() || workspace[i].u->size < scratchBytes_[i])
            workspace[i] = allocateOnDevice(scratchBytes_[i]);
}

void Plan::prepare(Workspace& workspace) {
    buildPrograms(programs());
    for (Launch& launch : launches_) {
        launch.createKernel();
        for (const Launch::Buffer& buffer : launch.buffers_)
            if (buffer.storage && buffer.storage->kind >= Storage::Kind::Constant)
                materialize(*buffer.storage);
        if (launch.runsOnce())
            enqueue(launch, {}, workspace, nullptr);
    }
    // Dropping the packing launches frees the unpacked weights.
    launches_.erase(
        std::remove_if(launches_.begin(), launches_.end(), [](const Launch& launch) { return launch.runsOnce(); }),
        launches_.end());
    prepared_ = true;
}

void Plan::enqueue(Launch& launch, const std::vector<cv::UMat>& slots, const Workspace& workspace,
                   std::vector<Event>* events) {
    for (const Launch::Buffer& buffer : launch.buffers_) {
        cl_mem memory = nullptr;
        if (const Storage* storage = buffer.storage.get()) {
            const cv::UMat& array = storage->kind == Storage::Kind::Slot      ? slots.at(storage->index)
                                    : storage->kind == Storage::Kind::Scratch ? workspace[storage->index]
                                                                              : storage->device;
            memory = static_cast<cl_mem>(array.handle(buffer.access));
            CV_Assert(memory != nullptr);
        }
        checkOpenCL(clSetKernelArg(launch.kernel_.get(), buffer.position, sizeof(cl_mem), &memory), "clSetKernelArg");
    }
    cl_event event = nullptr;
    checkOpenCL(clEnqueueNDRangeKernel(currentQueue(), launch.kernel_.get(), 3, nullptr, launch.global_.data(),
                                       launch.local_.data(), 0, nullptr, events ? &event : nullptr),
                "clEnqueueNDRangeKernel");
    if (events)
        events->emplace_back(event, clReleaseEvent);
}

void Plan::run(const std::vector<cv::UMat>& slots, Workspace& workspace, std::vector<Event>* events) {
    growWorkspace(workspace);
    if (!prepared_)
        prepare(workspace);
    for (Launch& launch : launches_)
        enqueue(launch, slots, workspace, events);
    // A UMat made by Mat::getUMat borrows host memory, which its owner may free as soon as this returns.
    if (std::any_of(slots.begin(), slots.end(), [](const cv::UMat& slot) { return slot.u && slot.u->tempUMat(); }))
        checkOpenCL(clFinish(currentQueue()), "clFinish");
}

} // namespace ocl4dnn
