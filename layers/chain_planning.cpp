// How a chain turns its members into a plan. chain.cpp runs it.
#include "layers/chain.hpp"

#include "ocl4dnn/ops/elementwise.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

/// A handed-over constant stays FP32 on the FP16 target, like any other weights.
Tensor constantOf(const Node& source, const Shape& shape) {
    cv::Mat values = source.adapter.constant({source.layer(), source.params, {}, {}, {}, {}});
    const int depth = source.outputs[0].depth == CV_8S ? CV_8S : CV_32F;
    if (values.depth() != depth)
        values.convertTo(values, depth);
    return Tensor::constant(values).reshaped(shape);
}

/// A layer with several inputs and as many outputs applies its formula to each pair.
void planFormula(Plan& plan, const Adapter& adapter, const LayerView& view) {
    if (view.outputs.size() == 1)
        return planAssign(plan, view.output(), adapter.express(view));
    requireEqual("the number of outputs", static_cast<int>(view.outputs.size()), "that of inputs", view.inputCount());
    for (int i = 0; i < view.inputCount(); ++i)
        planFormula(plan, adapter, {view.layer, view.params, {view.inputs[i]}, {view.outputs[i]}, {}, {}});
}

/// Replaces reads of the blob, element for element, by the Sum, and single constants by numbers.
Expr overResult(Expr formula, const Shape& shape) {
    for (Expr& argument : formula.arguments)
        argument = overResult(std::move(argument), shape);
    if (formula.kind != Expr::Kind::Input)
        return formula;
    const Tensor& tensor = formula.tensor;
    if (tensor.storage->kind == Storage::Kind::Constant && tensor.count() == 1)
        return static_cast<float>(tensor.hostValues()[0]);
    const bool isResult =
        tensor.storage->kind == Storage::Kind::Slot && tensor.shape == shape && tensor.isDense() && tensor.offset == 0;
    return isResult ? Expr::sum() : formula;
}

} // namespace

Chain::Chain(std::vector<Node*> members) : members_(std::move(members)) {
    for (size_t m = 1; m < members_.size() && head().skipped.empty(); ++m)
        if (!members_[m]->runsInPlace())
            launcher_ = m;
    layOutSlots(head().inputs.size(), members_.back()->outputs.size());
}

size_t Chain::inputFrom(const Node& producer, const Node& reader) {
    const auto isOutput = [&](const Blob& input) { return input.buffer == producer.outputs[0].buffer; };
    return std::find_if(reader.inputs.begin(), reader.inputs.end(), isOutput) - reader.inputs.begin();
}

void Chain::layOutSlots(size_t headInputs, size_t outputs) {
    slots_.clear();
    firstSlot_.clear();
    const auto add = [&](const std::vector<Blob>& blobs, size_t count) {
        firstSlot_.push_back(slots_.size());
        for (size_t i = 0; i < count; ++i)
            slots_.push_back(i < blobs.size() ? Slot{blobs[i].shape, blobs[i].depth} : Slot{});
    };
    for (size_t m = 0; m < members_.size(); ++m) {
        const Node& member = *members_[m];
        add(member.inputs, m == 0 ? headInputs : member.inputs.size());
        for (size_t i = 0; i < member.constantInputs.size(); ++i)
            slots_.at(firstSlot_[m] + i).inMemory = member.constantInputs[i] == nullptr;
        if (m > 0)
            slots_.at(firstSlot_[m] + inputFrom(*members_[m - 1], member)).inMemory = false;
    }
    add(members_.back()->outputs, outputs);
    if (branch_)
        slots_.push_back(branch_->slots_.back());
    blobs_.resize(slots_.size());
    planned_ = false;
}

std::vector<const Blob*> Chain::inputsInMemory() const {
    std::vector<const Blob*> inputs;
    for (size_t m = 0; m < members_.size(); ++m)
        for (size_t i = 0; i < members_[m]->inputs.size(); ++i)
            if (slots_[firstSlot_[m] + i].inMemory)
                inputs.push_back(&members_[m]->inputs[i]);
    return inputs;
}

std::vector<Node*> Chain::computedLayers() const {
    std::vector<Node*> layers = members_;
    if (branch_)
        layers.insert(layers.end(), branch_->members_.begin(), branch_->members_.end());
    return layers;
}

bool Chain::tryBranch(Chain& branch, std::shared_ptr<cv::UMat> memory) {
    if (branch_)
        return false;
    branch_ = &branch;
    layOutSlots(head().inputs.size(), 1);
    if (!canPlan()) {
        branch_ = nullptr;
        layOutSlots(head().inputs.size(), 1);
        return false;
    }
    branch.trunk_ = this;
    branchMemory_ = std::move(memory);
    return true;
}

Tensor Chain::tensorOf(size_t slot) const {
    const Slot& facts = slots_[slot];
    const Type type = typeOfDepth(realDepth(facts.depth));
    if (facts.shape.empty() || elementCount(facts.shape) == 0)
        throw Unsupported("a blob is empty");
    const size_t offset = std::min<size_t>(facts.byteOffset / sizeOf(type), maxElements);
    return Tensor::slot(static_cast<int>(slot), facts.shape, type, static_cast<int>(offset));
}

LayerView Chain::viewOf(size_t member) const {
    const Node& node = *members_[member];
    LayerView view{node.layer(), node.params, {}, {}, {}, {}};
    for (size_t slot = firstSlot_[member]; slot < firstSlot_[member + 1]; ++slot) {
        const size_t index = view.inputs.size();
        Tensor& input = view.inputs.emplace_back(tensorOf(slot));
        if (index < node.constantInputs.size() && node.constantInputs[index])
            input = constantOf(*node.constantInputs[index], input.shape);
        else if (!slots_[slot].inMemory)
            input.storage.reset();
    }
    for (size_t slot = firstSlot_.back(); slot < slots_.size() - (branch_ ? 1 : 0); ++slot)
        view.outputs.push_back(tensorOf(slot));
    return view;
}

Expr Chain::applyFollowers(Expr value) const {
    for (size_t m = 1; m < members_.size(); ++m) {
        LayerView view = viewOf(m);
        view.upstream = std::move(value);
        value = members_[m]->adapter.express(view);
    }
    return value;
}

Expr Chain::branchFormula() const {
    const LayerView view = viewOf(0);
    return overResult(applyFollowers(head().adapter.express(view)), view.output().shape);
}

void Chain::addTo(Plan& plan) const {
    const Adapter& adapter = head().adapter;
    if (!adapter.plan && !adapter.express)
        throw Unsupported("the plugin has no kernel for this layer type");
    LayerView view = viewOf(0);
    if (view.inputs.empty() || view.outputs.empty())
        throw Unsupported("the layer has no input or no output");
    if (adapter.has(Adapter::HasEpilogue)) {
        view.downstream = [this](Expr value) { return applyFollowers(std::move(value)); };
        if (branch_)
            view.branch = [this](Epilogue& epilogue) {
                epilogue.addBranch(branch_->branchFormula(), tensorOf(slots_.size() - 1));
            };
        adapter.plan(plan, view);
    } else if (members_.size() > 1) {
        planAssign(plan, view.output(), applyFollowers(adapter.express(view)));
    } else if (adapter.plan) {
        adapter.plan(plan, view);
    } else {
        planFormula(plan, adapter, view);
    }
}

void Chain::collectState(std::vector<uintptr_t>& state) const {
    state.assign({static_cast<uintptr_t>(settingsRevision())});
    const auto addWeights = [&](const Node& node) {
        for (const cv::Mat& weights : node.layer().blobs)
            state.push_back(reinterpret_cast<uintptr_t>(weights.data));
    };
    for (const Chain* chain = this; chain != nullptr; chain = chain->branch_) {
        for (const Node* member : chain->members_) {
            addWeights(*member);
            for (const Node* constant : member->constantInputs)
                if (constant)
                    addWeights(*constant);
            if (member->adapter.liveSetting)
                state.push_back(std::hash<float>()(member->adapter.liveSetting(member->layer())));
        }
    }
}

void Chain::makePlan() {
    planned_ = hostIsSetUp_ = false;
    plan_.reset();
    hostReason_.clear();
    collectState(plannedState_);
    plannedWeights_.clear();
    for (const Node* member : computedLayers())
        plannedWeights_.insert(plannedWeights_.end(), member->layer().blobs.begin(), member->layer().blobs.end());
    if (head().adapter.constant) {
        ownOutputs_.clear();
    } else {
        const Device device = Device::current();
        const Settings settings = currentSettings();
        Plan plan(device, settings, tunedChooser(device, settings));
        try {
            addTo(plan);
            plan_ = std::move(plan);
        } catch (const Unsupported& reason) {
            hostReason_ = reason.what();
        }
    }
    planned_ = true;
}

bool Chain::canPlan() {
    try {
        makePlan();
    } catch (const cv::Exception&) {
        // The error comes back, with the layer's name, if and when the layer runs.
        return false;
    }
    return plan_.has_value();
}

std::vector<const Program*> Chain::planAhead() {
    if (trunk_ || head().isIdle() || !canPlan() || !plan_)
        return {};
    return plan_->programs();
}

TuningTask Chain::tuningTask() const {
    TuningTask task{[this](Plan& plan) { addTo(plan); }, std::vector<Tensor>(slots_.size()), firstSlot_.back()};
    for (size_t slot = 0; slot < slots_.size(); ++slot)
        if (slots_[slot].inMemory)
            task.slots[slot] = tensorOf(slot);
    return task;
}

} // namespace ocl4dnn
