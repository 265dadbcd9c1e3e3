// What a layer does while Net sets it up. layer_forward.cpp runs it.
#include "layers/opencv4/layer_state.hpp"
#include "layers/targets.hpp"

#include <climits>
#include <numeric>

namespace ocl4dnn {
namespace {

const std::vector<cv::Mat>& matsOf(cv::InputArrayOfArrays arrays) {
    return *static_cast<const std::vector<cv::Mat>*>(arrays.getObj());
}

/// As Net's are. Keeping a Mat that is mapped from a UMat would block every later upload to it.
bool areHostArrays(cv::InputArrayOfArrays arrays) {
    const auto isMapped = [](const cv::Mat& array) { return array.u != nullptr && array.u->handle != nullptr; };
    return arrays.isMatVector() && std::none_of(matsOf(arrays).begin(), matsOf(arrays).end(), isMapped);
}

std::vector<HostBlob> describeBlobs(cv::InputArrayOfArrays arrays, const std::vector<Shape>& declared) {
    std::vector<HostBlob> blobs;
    for (const cv::Mat& array : matsOf(arrays)) {
        HostBlob blob{shapeOf(array), array};
        const size_t i = blobs.size();
        if (i < declared.size() && declared[i].size() == 1 && blob.shape == Shape{declared[i][0], 1})
            blob.shape = declared[i];
        blobs.push_back(blob);
    }
    return blobs;
}

/// Net's own sizes overflow past this on every target, and it would first try to allocate them.
void requireCountable(const std::vector<Shape>& shapes) {
    for (const Shape& shape : shapes)
        if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>()) > INT_MAX)
            elementCount(shape);
}

/// OpenCV would divide by a stride that it reads past the end of its list.
void requireWindowForEachAxis(const cv::dnn::Layer& layer, const std::vector<Shape>& inputs) {
    const auto* convolution = dynamic_cast<const cv::dnn::BaseConvolutionLayer*>(&layer);
    if (convolution != nullptr && !inputs.empty() &&
        inputs[0].size() > std::max<size_t>(convolution->strides.size(), 2) + 2)
        reject(cv::format("the input has %zu spatial axes, but the window has %zu", inputs[0].size() - 2,
                          convolution->strides.size()));
}

/// What OpenCV's own convolution takes over on an OpenCL target. Programs, and OpenCV's tests, see
/// skipped layers in getPerfProfile(), so the same are skipped here. The graph fuses the rest unseen.
bool isSkippedByOpenCV(const std::string& type) {
    return type == "ReLU" || type == "ChannelsPReLU" || type == "ReLU6" || type == "TanH";
}

template <class Class>
cv::Ptr<Class> originalOf(const cv::Ptr<Class>& layer) {
    const auto* facade = dynamic_cast<const Facade*>(layer.get());
    return facade ? facade->original().template dynamicCast<Class>() : layer;
}

} // namespace

LayerState* stateOf(const cv::dnn::Layer* layer) {
    const auto* facade = dynamic_cast<const Facade*>(layer);
    return facade ? &facade->state() : nullptr;
}

LayerState::LayerState(Facade& facade, cv::dnn::LayerParams layerParams, const Adapter& layerAdapter)
    : params(std::move(layerParams)), adapter(layerAdapter), facade_(facade) {}

bool LayerState::targetsOpenCL() const {
    return isOpenCLTarget(facade_.publicLayer().preferableTarget);
}

bool LayerState::runsInPlace() const {
    return inputs_.size() == 1 && outputs_.size() == 1 && inputs_[0].memory.data == outputs_[0].memory.data;
}

bool LayerState::getMemoryShapes(const std::vector<Shape>& inputShapes, int required, std::vector<Shape>& outputShapes,
                                 std::vector<Shape>& internals) {
    SetUp::end();
    try {
        requireWindowForEachAxis(facade_.publicLayer(), inputShapes);
        const bool inPlace = facade_.original()->getMemoryShapes(inputShapes, required, outputShapes, internals);
        requireCountable(inputShapes);
        requireCountable(outputShapes);
        declaredInputs_ = inputShapes;
        declaredOutputs_ = outputShapes;
        return inPlace;
    } catch (const cv::Exception& error) {
        rethrowNamed(error, params, facade_.publicLayer().blobs, inputShapes);
    }
}

void LayerState::finalize(cv::InputArrayOfArrays inputArrays, cv::OutputArrayOfArrays outputArrays) {
    reset();
    if (areHostArrays(inputArrays) && areHostArrays(outputArrays)) {
        inputs_ = describeBlobs(inputArrays, declaredInputs_);
        outputs_ = describeBlobs(outputArrays, declaredOutputs_);
        setUp_ = SetUp::current();
        position_ = setUp_->enlist(*this);
    }
    try {
        if (adapter.checkBlobs)
            adapter.checkBlobs(facade_.publicLayer());
        facade_.original()->finalize(inputArrays, outputArrays);
    } catch (const cv::Exception& error) {
        rethrowNamed(error, params, facade_.publicLayer().blobs, declaredInputs_);
    }
}

void LayerState::reset() {
    hasLeftFp16_ |= facade_.publicLayer().preferableTarget == cv::dnn::DNN_TARGET_OPENCL_FP16;
    inputs_.clear();
    outputs_.clear();
    setUp_.reset();
    ownTracer_.reset();
    reader_.reset();
    hasSoleReader_ = false;
    foreignReader_ = {};
    skipped_.clear();
    call_.reset();
    twins_.clear();
    lastForward_ = LastForward::None;
}

LayerState* LayerState::peer(const cv::dnn::Layer* other) const {
    LayerState* state = stateOf(other);
    return state && setUp_ && state->setUp_ == setUp_ && outputs_.size() == 1 ? state : nullptr;
}

bool LayerState::takeOver(const std::vector<LayerState*>& followers) {
    // Only a layer in place proves that nobody, the caller included, wants the values before it.
    const LayerState& last = *followers.back();
    if (params.type != "Convolution" || !skipped_.empty() || !last.runsInPlace() ||
        !isSkippedByOpenCV(last.params.type))
        return false;
    for (LayerState* follower : followers)
        skipped_.push_back(follower->weak_from_this());
    reader_.reset();
    // Net offers what follows a sum and its activation to nobody, so that may have a sole reader too.
    hasSoleReader_ = followers.size() > 1;
    return true;
}

bool LayerState::tryFuse(const cv::Ptr<cv::dnn::Layer>& next) {
    if (!targetsOpenCL()) {
        cv::Ptr<cv::dnn::Layer> offered = originalOf(next);
        return facade_.original()->tryFuse(offered);
    }
    if (setUp_)
        setUp_->allowFusion();
    hasSoleReader_ = true;
    if (stateOf(next.get()) == nullptr)
        foreignReader_ = {next->name, next->type};
    LayerState* reader = peer(next.get());
    reader_ = reader ? reader->weak_from_this() : std::weak_ptr<LayerState>();
    return reader && takeOver({reader});
}

bool LayerState::setActivation(const cv::Ptr<cv::dnn::ActivationLayer>& activation) {
    if (!activation || !targetsOpenCL())
        return facade_.original()->setActivation(originalOf(activation));
    // An activation that tryFuse() was not offered stands behind an Eltwise sum. Net then passes the sum's
    // other input as an extra one, throws if that is one of several outputs, and redirects only one input of
    // each layer that reads the result.
    LayerState* last = peer(activation.get());
    const std::shared_ptr<LayerState> sum = reader_.lock();
    if (!last || !sum || last == sum.get() || sum->params.type != "Eltwise" || inputs_.size() != 1 ||
        sum->inputs_.size() != 2)
        return false;
    const size_t other = sum->inputs_[0].memory.data == outputs_[0].memory.data ? 1 : 0;
    return sum->inputs_[0].shape == sum->inputs_[1].shape && !setUp_->mayHaveSiblings(*sum, other) &&
           !setUp_->isReadTwiceByOneLayer(last->position_) && takeOver({sum.get(), last});
}

} // namespace ocl4dnn
