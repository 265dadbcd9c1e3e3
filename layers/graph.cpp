#include "layers/graph.hpp"

#include "layers/branches.hpp"
#include "layers/chain.hpp"
#include "layers/fusion.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

thread_local std::weak_ptr<Graph> graphInSetUp;
thread_local std::weak_ptr<Graph> graphLastRun;

int countIn(const std::vector<cv::Mat>& arrays, const void* buffer) {
    return static_cast<int>(
        std::count_if(arrays.begin(), arrays.end(), [&](const cv::Mat& array) { return array.u == buffer; }));
}

} // namespace

void Graph::endSetUp() {
    graphInSetUp.reset();
}

void Graph::enlist(Node& node, cv::InputArrayOfArrays inputs, cv::InputArrayOfArrays outputs) {
    if (!inputs.isMatVector() || !outputs.isMatVector())
        return;
    node.graph = graphInSetUp.lock();
    if (!node.graph || node.graph->hasRun_)
        graphInSetUp = node.graph = std::make_shared<Graph>();
    Graph& graph = *node.graph;
    node.step = static_cast<int>(graph.nodes_.size());
    graph.nodes_.push_back(node.weak_from_this());
    for (const Blob& output : node.outputs)
        graph.written_.insert(output.buffer);
    graph.recordWrites(node.step, *static_cast<const std::vector<cv::Mat>*>(inputs.getObj()),
                       *static_cast<const std::vector<cv::Mat>*>(outputs.getObj()));
}

// Net keeps one cv::Mat for each blob that it has placed in a buffer, so the reference count tells when a buffer
// was given out again, even to a layer that is not the plugin's. The inputs are temporary copies on top of that.
void Graph::recordWrites(int step, const std::vector<cv::Mat>& inputs, const std::vector<cv::Mat>& outputs) {
    const auto blobsIn = [&](const cv::Mat& memory) { return memory.u->refcount - countIn(inputs, memory.u); };
    for (auto& [identity, buffer] : buffers_) {
        const int own = countIn(outputs, identity);
        const int foreign = blobsIn(buffer.memory) - buffer.blobs - own;
        buffer.blobs += own + foreign;
        if (foreign > 0)
            writes_.push_back({identity, step, false});
        if (own > 0)
            writes_.push_back({identity, step, true});
        writesAreKnown_ &= foreign >= 0;
    }
    for (const std::vector<cv::Mat>* arrays : {&inputs, &outputs}) {
        for (const cv::Mat& array : *arrays) {
            if (array.u && buffers_.count(array.u) == 0) {
                Buffer& buffer = buffers_[array.u];
                buffer.memory = array;
                buffer.blobs = blobsIn(array);
            }
        }
    }
}

std::shared_ptr<Graph> Graph::lastRun() {
    return graphLastRun.lock();
}

void Graph::noteForward() {
    graphLastRun = weak_from_this();
    hasRun_ = true;
}

void Graph::prepare() {
    if (!allowsFusion_ || prepared_)
        return;
    const std::vector<std::shared_ptr<Chain>> chains = fuse(*this);
    attachBranches(*this);
    prepared_ = true;
    const auto workspace = std::make_shared<Workspace>();
    std::vector<const Program*> programs;
    for (const std::shared_ptr<Chain>& chain : chains) {
        chain->shareWorkspace(workspace);
        for (const Program* program : chain->planAhead())
            programs.push_back(program);
    }
    buildPrograms(programs);
}

void Graph::dissolve() {
    if (!std::exchange(allowsFusion_, false))
        return;
    for (Node* node : nodes())
        node->forgetFusion();
}

std::vector<Node*> Graph::nodes() const {
    std::vector<Node*> alive;
    for (const std::weak_ptr<Node>& weak : nodes_)
        if (const std::shared_ptr<Node> node = weak.lock(); node && node->graph.get() == this)
            alive.push_back(node.get());
    return alive;
}

bool Graph::isOverwritten(const void* buffer, int from, int to, const std::vector<Node*>& members) const {
    const auto isMember = [&](int step) {
        return std::any_of(members.begin(), members.end(), [&](const Node* member) { return member->step == step; });
    };
    return !writesAreKnown_ || !buffer || std::any_of(writes_.begin(), writes_.end(), [&](const Write& write) {
        return write.buffer == buffer && write.step > from && write.step <= to &&
               !(write.byStepItself && isMember(write.step));
    });
}

const Node* Graph::nextWriter(const void* buffer, int step) const {
    const auto next = std::find_if(writes_.begin(), writes_.end(),
                                   [&](const Write& write) { return write.buffer == buffer && write.step > step; });
    return writesAreKnown_ && next != writes_.end() && next->byStepItself ? nodes_[next->step].lock().get() : nullptr;
}

bool Graph::comesFromTheHost(const void* buffer) const {
    return written_.count(buffer) == 0;
}

cv::Mat Graph::hostMemory(const void* buffer) const {
    const auto found = buffers_.find(buffer);
    return found != buffers_.end() ? found->second.memory : cv::Mat();
}

bool Graph::mayHaveSiblings(const Node& reader, size_t input) const {
    const void* buffer = reader.inputs.at(input).buffer;
    const Node* producer = nullptr;
    bool hasOtherInputs = false;
    for (const Node* node : nodes()) {
        for (const Blob& blob : node->outputs)
            producer = blob.buffer == buffer && node->step < reader.step ? node : producer;
        for (const Blob& blob : node->inputs)
            hasOtherInputs |= blob.buffer != buffer && comesFromTheHost(blob.buffer);
    }
    return producer ? producer->outputs.size() > 1 : hasOtherInputs;
}

bool Graph::isReadTwiceByOneLayer(const Node& producer) const {
    const void* buffer = producer.outputs[0].buffer;
    const auto isInBuffer = [&](const Blob& blob) { return blob.buffer == buffer; };
    for (const Node* node : nodes()) {
        if (node->step <= producer.step)
            continue;
        if (std::count_if(node->inputs.begin(), node->inputs.end(), isInBuffer) > 1)
            return true;
        if (std::any_of(node->outputs.begin(), node->outputs.end(), isInBuffer))
            break;
    }
    return false;
}

} // namespace ocl4dnn
