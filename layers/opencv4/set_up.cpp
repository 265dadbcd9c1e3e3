#include "layers/opencv4/set_up.hpp"

#include "layers/opencv4/layer_state.hpp"

namespace ocl4dnn {
namespace {

thread_local std::weak_ptr<SetUp> currentSetUp;
thread_local std::weak_ptr<SetUp> lastRunSetUp;

} // namespace

void SetUp::end() {
    currentSetUp.reset();
}

std::shared_ptr<SetUp> SetUp::current() {
    std::shared_ptr<SetUp> setUp = currentSetUp.lock();
    if (!setUp || setUp->isOver_)
        currentSetUp = setUp = std::make_shared<SetUp>();
    return setUp;
}

std::shared_ptr<SetUp> SetUp::lastRun() {
    return lastRunSetUp.lock();
}

int SetUp::enlist(LayerState& layer) {
    Entry entry{layer.weak_from_this(), {}, layer.outputs().size(), false};
    for (const HostBlob& input : layer.inputs()) {
        const auto writer = lastWriters_.find(input.memory.u);
        const int position = writer == lastWriters_.end() ? -1 : writer->second;
        if (position < 0)
            unwrittenInputs_.insert(input.memory.u);
        else if (std::count(entry.writers.begin(), entry.writers.end(), position) > 0)
            layers_[position].isReadTwice = true;
        entry.writers.push_back(position);
    }
    const int position = static_cast<int>(layers_.size());
    for (const HostBlob& output : layer.outputs())
        lastWriters_[output.memory.u] = position;
    layers_.push_back(std::move(entry));
    return position;
}

std::vector<LayerState*> SetUp::layers() const {
    std::vector<LayerState*> present;
    for (const Entry& entry : layers_)
        if (const std::shared_ptr<LayerState> layer = entry.layer.lock(); layer && layer->setUp() == this)
            present.push_back(layer.get());
    return present;
}

void SetUp::allowFusion() {
    allowsFusion_ = isOver_ = true;
}

void SetUp::noteForward() {
    lastRunSetUp = weak_from_this();
    isOver_.store(true, std::memory_order_relaxed);
}

bool SetUp::mayHaveSiblings(const LayerState& reader, size_t input) const {
    const int writer = layers_[reader.position()].writers.at(input);
    return writer >= 0 ? layers_[writer].outputs > 1 : unwrittenInputs_.size() > 1;
}

} // namespace ocl4dnn
