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
    blobs_.resize(slots_.size());
    planned_ = false;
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
    for (size_t slot = firstSlot_.back(); slot < slots_.size(); ++slot)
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

void Chain::addTo(Plan& plan) const {
    const Adapter& adapter = head().adapter;
    if (!adapter.plan && !adapter.express)
        throw Unsupported("the plugin has no kernel for this layer type");
    LayerView view = viewOf(0);
    if (view.inputs.empty() || view.outputs.empty())
        throw Unsupported("the layer has no input or no output");
    if (adapter.has(Adapter::HasEpilogue)) {
        view.downstream = [this](Expr value) { return applyFollowers(std::move(value)); };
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
    for (const Node* member : members_) {
        addWeights(*member);
        for (const Node* constant : member->constantInputs)
            if (constant)
                addWeights(*constant);
        if (member->adapter.liveSetting)
            state.push_back(std::hash<float>()(member->adapter.liveSetting(member->layer())));
    }
}

void Chain::makePlan() {
    planned_ = hostIsSetUp_ = false;
    plan_.reset();
    hostReason_.clear();
    collectState(plannedState_);
    plannedWeights_.clear();
    for (const Node* member : members_)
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
    if (head().isIdle() || !canPlan() || !plan_)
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
