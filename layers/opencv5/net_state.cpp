#include "layers/opencv5/net_state.hpp"

#include "layers/targets.hpp"
#include "ocl4dnn/runtime/host_copy.hpp"

#include <opencv2/core/utils/logger.hpp>

/// The members that the plugin needs. OpenCV exports them, but installs no header for them.
struct cv::dnn::Net::Impl {
    void setPreferableTarget(int target);
    void setInput(InputArray blob, const String& name, double scale, const Scalar& mean);
    void forwardGraph(Ptr<Graph>& graph, InputArrayOfArrays inputs, OutputArrayOfArrays outputs, bool isMain);
    void useCounts(std::vector<int>& counts) const;
};

namespace ocl4dnn {
namespace {

using NetImpl = cv::dnn::Net::Impl;
using Operations = std::vector<cv::Ptr<cv::dnn::LayerInfo>>;

/// Net::Impl's first virtual function. The shared pointer frees the memory itself.
constexpr size_t destructorSlot = 0;

thread_local std::weak_ptr<const NetState> lastRunOnThread;

size_t nameSlot() {
    return Interception::slotOf(&cv::dnn::Graph::name);
}

/// False too for a tensor that OpenCV has fused away. Asking for that one fails on any target.
bool isComputed(const cv::dnn::Net& net, cv::dnn::Arg tensor) {
    try {
        net.argTensor(tensor);
    } catch (const cv::Exception&) {
        return false;
    }
    return !net.isConstArg(tensor) && net.argKind(tensor) != cv::dnn::DNN_ARG_INPUT;
}

/// No function tells, but with the cache an attention ignores its inputs for the past.
bool hasKeyValueCache(const cv::dnn::Net& net) {
    const cv::Ptr<cv::dnn::Layer> probe = cv::dnn::AttentionOnnxAiLayer::create({});
    probe->netimpl = net.getImpl();
    std::vector<cv::MatShape> outputs;
    std::vector<cv::MatShape> internals;
    try {
        probe->getMemoryShapes(std::vector(5, cv::MatShape({1, 1, 1, 1})), 2, outputs, internals);
    } catch (const cv::Exception&) {
        return true;
    }
    return outputs.at(1)[2] != 2;
}

/// OpenCV copies an output for the caller on one thread, but turns a block layout into planes on all of them. Blocks of
/// one channel lie as planes do.
void showAsBlocks(cv::Mat& output) {
    const int leastPlane = 64;
    cv::MatShape shape = output.shape();
    if (!gainsFromThreads(output) || cv::getNumThreads() < 2 || shape.dims == cv::MatShape::MAX_DIMS ||
        output.total(2) < leastPlane)
        return;
    shape.push_back(1);
    shape.layout = cv::DATA_LAYOUT_BLOCK;
    shape.C = shape[1];
    output.fit(shape, output.type());
}

void showAsPlanes(cv::Mat& output) {
    if (output.size.layout == cv::DATA_LAYOUT_BLOCK)
        output.fit(output.size.toLayout(cv::DATA_LAYOUT_NCHW), output.type());
}

} // namespace

class NetState::StandIn : public cv::dnn::Layer {
public:
    explicit StandIn(NetState& state) : state_(state) { name = type = "ocl4dnn"; }

    bool dynamicOutputShapes() const override { return true; }
    void finalize(cv::InputArrayOfArrays /*inputs*/, cv::OutputArrayOfArrays /*outputs*/) override {}
    void forward(cv::InputArrayOfArrays /*inputs*/, cv::OutputArrayOfArrays results,
                 cv::OutputArrayOfArrays /*internals*/) override {
        state_.restoreProgram();
        state_.forward(results.getMatVecRef());
    }

private:
    NetState& state_;
};

NetState::NetState(const cv::dnn::Net& net, std::unique_ptr<Model> model)
    : model_(std::move(model)), net_(net.getImpl()), graph_(net.getMainGraph()),
      targetSlot_(Interception::slotOf(net.getImpl(), &NetImpl::setPreferableTarget)),
      inputSlot_(Interception::slotOf(net.getImpl(), &NetImpl::setInput)),
      standIn_(cv::makePtr<StandIn>(std::ref(*this))) {
    netInterception_.emplace(net.getImpl(), this).replace(destructorSlot, destroyNet);
    netInterception_->replace(targetSlot_, setTarget);
    netInterception_->replace(inputSlot_, setInput);
    graphInterception_.emplace(graph_.get(), this).replace(nameSlot(), nameOfGraph);
}

void NetState::attach(const cv::dnn::Net& net, std::unique_ptr<Model> model) {
    const auto state = std::make_shared<NetState>(net, std::move(model));
    state->self_ = state;
}

NetState* NetState::of(const cv::dnn::Net& net) {
    return Interception::contextOf<NetState>(net.getImpl(), destructorSlot, destroyNet);
}

std::shared_ptr<const NetState> NetState::lastRun() {
    return lastRunOnThread.lock();
}

void NetState::destroyNet(NetImpl* net) {
    auto* state = Interception::contextOf<NetState>(net, destructorSlot, destroyNet);
    auto* destroy = state->netInterception_->original<decltype(destroyNet)>(destructorSlot);
    state->netInterception_.reset();
    state->graphInterception_.reset();
    std::exchange(state->self_, nullptr).reset();
    destroy(net);
}

void NetState::setTarget(NetImpl* net, int target) {
    auto* state = Interception::contextOf<NetState>(net, destructorSlot, destroyNet);
    const int previous = std::exchange(state->target_, target);
    if (isOpenCLTarget(target))
        return;
    state->whyOnCpu_.reset();
    state->interpreter_.reset();
    // OpenCV would warn that it ignores the target.
    if (!isOpenCLTarget(previous) || target != cv::dnn::DNN_TARGET_CPU)
        state->netInterception_->original<decltype(setTarget)>(state->targetSlot_)(net, target);
}

// OpenCV's copy of a large input, on one thread, can take as long as the forward.
void NetState::setInput(NetImpl* net, cv::InputArray blob, const cv::String& name, double scale,
                        const cv::Scalar& mean) {
    auto* state = Interception::contextOf<NetState>(net, destructorSlot, destroyNet);
    auto* set = state->netInterception_->original<decltype(setInput)>(state->inputSlot_);
    const cv::Mat given = blob.isMat() && isOpenCLTarget(state->target_) ? blob.getMat() : cv::Mat();
    const std::vector<cv::dnn::Arg>& inputs = state->graph_->inputs();
    const auto isMeant = [&](cv::dnn::Arg input) { return name.empty() || state->net_.argName(input) == name; };
    const auto input = gainsFromThreads(given) ? std::find_if(inputs.begin(), inputs.end(), isMeant) : inputs.end();
    if (input == inputs.end())
        return set(net, blob, name, scale, mean);
    const cv::Mat& held = state->net_.argTensor(*input);
    if (held.shape() != given.shape() || held.type() != given.type() || !held.isContinuous())
        return set(net, blob, name, scale, mean);
    // This makes OpenCV's checks, and has nothing to copy.
    set(net, cv::Mat(held), name, scale, mean);
    copyOnThreads(given, held);
}

// This is the first that a forward asks of the graph.
std::string NetState::nameOfGraph(const cv::dnn::Graph* graph) {
    auto* state = Interception::contextOf<NetState>(graph, nameSlot(), nameOfGraph);
    void* site = __builtin_return_address(0);
    if (state->forwardSite_ == nullptr && Interception::liesIn(site, &NetImpl::forwardGraph))
        state->forwardSite_ = site;
    if (site == state->forwardSite_)
        state->beginForward();
    return state->graphInterception_->original<decltype(nameOfGraph)>(nameSlot())(graph);
}

Settings NetState::settings() const {
    Settings settings = currentSettings(overrides);
    if (target_ == cv::dnn::DNN_TARGET_OPENCL_FP16)
        settings.precision = Precision::Fp16;
    return settings;
}

std::string NetState::findObstacle() const {
    if (!netsKeepOpenCL())
        return "there is no OpenCL device for nets; see `ocl4dnn info`";
    bool hasAttention = false;
    for (const cv::Ptr<cv::dnn::LayerInfo>& layer : graph_->prog()) {
        if (layer->weightEpoch != standIn_->weightEpoch)
            return "setParam() has changed weights that OpenCV has fused";
        hasAttention |= layer->type == "AttentionOnnxAi";
    }
    return hasAttention && hasKeyValueCache(net_) ? "OpenCV's KV cache is in the host's memory" : model_->obstacle;
}

void NetState::beginForward() {
    lastRunOnThread = weak_from_this();
    if (!isOpenCLTarget(target_))
        return;
    if (!model_->refusal.empty())
        CV_Error(cv::Error::StsNotImplemented, model_->refusal);
    const std::string obstacle = findObstacle();
    if (obstacle.empty())
        return replaceProgram();
    const bool isNews = std::exchange(whyOnCpu_, obstacle) != obstacle;
    if (settings().strict)
        CV_Error(cv::Error::StsNotImplemented, "ocl4dnn: strict mode forbids running on the CPU: " + obstacle);
    if (isNews)
        CV_LOG_WARNING(nullptr, "ocl4dnn: the net runs on the CPU: " << obstacle);
}

void NetState::replaceProgram() {
    // The forward holds a reference to this vector. setProg() also drops the executors that would run instead.
    const_cast<Operations&>(graph_->prog()).swap(displaced_);
    graph_->setProg({standIn_});
    // With no layer left to read them, only the outputs and the tensors that the caller has named are in use.
    std::vector<int> uses;
    net_.getImpl()->useCounts(uses);
    standIn_->outputs.clear();
    for (size_t tensor = 1; tensor < uses.size(); ++tensor)
        if (const cv::dnn::Arg arg(static_cast<int>(tensor)); uses[tensor] > 0 && isComputed(net_, arg))
            standIn_->outputs.push_back(arg);
}

void NetState::restoreProgram() {
    const_cast<Operations&>(graph_->prog()).swap(displaced_);
}

void NetState::forward(std::vector<cv::Mat>& outputs) {
    if (!interpreter_ || !interpreter_->isInCurrentContext())
        interpreter_ = std::make_unique<Interpreter>(*model_);
    whyOnCpu_ = "";
    std::vector<cv::Mat> inputs;
    for (const int input : model_->main.inputs) {
        const cv::dnn::Arg arg(input);
        inputs.push_back(net_.argTensor(arg));
    }
    const std::vector<int> wanted(standIn_->outputs.begin(), standIn_->outputs.end());
    if (!wanted.empty() && static_cast<size_t>(wanted.back()) >= model_->lastReaders.size())
        reject("the tensor \"" + net_.argName(standIn_->outputs.back()) + "\" exists only on the CPU target");
    interpreter_->configure(settings(), wanted);
    std::for_each(outputs.begin(), outputs.end(), showAsPlanes);
    interpreter_->forward(inputs, outputs);
    for (size_t i = 0; i < outputs.size(); ++i)
        if (net_.argKind(standIn_->outputs[i]) == cv::dnn::DNN_ARG_OUTPUT)
            showAsBlocks(outputs[i]);
}

} // namespace ocl4dnn
