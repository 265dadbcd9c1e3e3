#include "ocl4dnn/runtime/plan.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <unordered_map>

namespace ocl4dnn {

Plan::Plan(Device device, Settings settings, Chooser chooser, std::shared_ptr<Repertoire> repertoire)
    : device_(std::move(device)), settings_(std::move(settings)), chooser_(std::move(chooser)),
      repertoire_(repertoire ? std::move(repertoire) : std::make_shared<Repertoire>()) {}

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

Launch& Plan::launch(Program program, size_t groups, int groupSize) {
    if (device_.hasFewRegisters)
        program.define("FEW_REGISTERS", 1);
    program.requireExactDivision(device_.exactDivision);
    return launches_.emplace_back(std::move(program), groups, groupSize);
}

Launch& Plan::launch(Program program, int items) {
    return launch(std::move(program), divideUp(items, device_.groupSize), device_.groupSize);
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

double Plan::preferenceFor(const std::string& variant, double nanoseconds) const {
    if (repertoire_->steersTiles && repertoire_->variants.count(variant) > 0)
        return 0.2 * nanoseconds;
    return variants_.count(variant) > 0 ? 800 : 0;
}

bool Plan::allowsConvoys() const {
    return device_.convoys && settings_.convoys != Convoys::Off && device_.groupSize >= ConvoyProgram::groupSize &&
           settings_.allowsMatrixUnits() && unfit.count(ConvoyProgram::candidate) == 0;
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
        for (const Launch::Argument& buffer : launches_[i].arguments_) {
            if (!buffer.is(Storage::Kind::Scratch))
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
    const auto suitsConvoy = [this, isAllowed = allowsConvoys()](const Launch& launch) {
        return isAllowed && ConvoyProgram::canHold(launch, device_, settings_.convoys);
    };
    std::vector<const Launch*> suited;
    for (const Launch& launch : launches_)
        if (suitsConvoy(launch))
            suited.push_back(&launch);
    convoyProgram_ =
        ConvoyProgram::choose(suited, repertoire_->convoyPrograms[settings_.precision], device_, settings_.convoys);
    std::vector<Launch*> alone;
    for (Launch& launch : launches_)
        if (!convoyProgram_ || !suitsConvoy(launch) || convoyProgram_->indexOf(launch) < 0)
            alone.push_back(&launch);
    std::vector<const Program*> needed(alone.size());
    std::transform(alone.begin(), alone.end(), needed.begin(), [](const Launch* launch) { return &launch->program_; });
    buildPrograms(needed);
    for (Launch* launch : alone)
        launch->createKernel(builtProgram(launch->program_), device_);
    repertoire_->variants.merge(variants_);
    isBuilt_ = true;
}

void Plan::prepare(Workspace& workspace) {
    build();
    dropComputed();
    placeScratch();
    workspace.grow(scratchBytes_);
    for (Launch& launch : launches_) {
        for (const Launch::Argument& buffer : launch.arguments_)
            if (buffer.is(Storage::Kind::Constant) && !launch.runsOnce_)
                repertoire_->constants.share(*buffer.storage);
        launch.bindConstants();
        if (!launch.runsOnce_)
            continue;
        launch.bindScratch(workspace);
        launch.enqueue(currentQueue(), nullptr);
        // Unpacked weights are freed one by one, unless a launch that stays holds them.
        for (Launch::Argument& buffer : launch.arguments_) {
            buffer.memory.release();
            if (buffer.is(Storage::Kind::Constant))
                buffer.storage->device.release();
        }
    }
    for (const Launch& launch : launches_)
        if (launch.derives_)
            launch.derives_->isComputed = true;
    const auto hasRun = [](const Launch& launch) { return launch.runsOnce_; };
    launches_.erase(std::remove_if(launches_.begin(), launches_.end(), hasRun), launches_.end());
    convoys_ = Convoy::form(launches_, convoyProgram_, device_);
    repertoire_->constants.dropUnused();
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
        for (const auto& [first, convoy] : convoys_)
            convoy.bindScratch(workspace);
        bound_ = state;
    }
}

bool Plan::enqueueNext(const std::vector<cl_mem>& slots, cl_command_queue queue, size_t& next,
                       std::vector<Event>* events) const {
    if (next == launches_.size() || launches_[next].lacksSlot(slots))
        return false;
    size_t end = next + 1;
    if (const Launch& launch = launches_[next]; launch.kernel_) {
        launch.bindSlots(slots);
        launch.enqueue(queue, events);
    } else {
        const auto& [first, convoy] = *std::prev(convoys_.upper_bound(next));
        // A profile has a time for each kernel.
        while (events == nullptr && end < first + convoy.size() && !launches_[end].lacksSlot(slots))
            ++end;
        convoy.enqueue(next - first, end - first, slots, queue, events);
    }
    next = end;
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
