#include "layers/node.hpp"

#include "layers/chain.hpp"
#include "layers/graph.hpp"
#include "ocl4dnn/runtime/transfers.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <sstream>

namespace ocl4dnn {
namespace {

std::vector<Blob> describeBlobs(cv::InputArrayOfArrays arrays, const std::vector<Shape>& declared) {
    std::vector<Blob> blobs;
    if (!arrays.isMatVector())
        return blobs;
    for (const cv::Mat& array : *static_cast<const std::vector<cv::Mat>*>(arrays.getObj())) {
        Blob blob{shapeOf(array), array.depth(), array.u};
        const size_t i = blobs.size();
        if (i < declared.size() && declared[i].size() == 1 && blob.shape == Shape{declared[i][0], 1})
            blob.shape = declared[i];
        blobs.push_back(blob);
    }
    return blobs;
}

template <class Array>
std::vector<Shape> shapesOf(const std::vector<Array>& arrays) {
    std::vector<Shape> shapes(arrays.size());
    std::transform(arrays.begin(), arrays.end(), shapes.begin(), shapeOf<Array>);
    return shapes;
}

std::string listShapes(const char* label, const std::vector<Shape>& shapes) {
    std::string text = shapes.empty() ? "" : label;
    for (const Shape& shape : shapes)
        text += ' ' + toString(shape);
    return text;
}

/// Net's own sizes overflow past this on every target, and it would first try to allocate them.
void requireCountable(const std::vector<Shape>& shapes) {
    for (const Shape& shape : shapes)
        if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>()) > INT_MAX)
            elementCount(shape);
}

/// What OpenCV's own convolution takes over on an OpenCL target. Programs, and OpenCV's tests, see
/// skipped layers in getPerfProfile(), so the same are skipped here. Chains fuse the rest unseen.
bool isSkippedByOpenCV(const std::string& type) {
    return type == "ReLU" || type == "ChannelsPReLU" || type == "ReLU6" || type == "TanH";
}

template <class Class>
cv::Ptr<Class> originalOf(const cv::Ptr<Class>& layer) {
    const Node* node = nodeOf(layer.get());
    return node ? node->facade.original().dynamicCast<Class>() : layer;
}

} // namespace

void rethrowNamed(const cv::Exception& error, const cv::dnn::LayerParams& params, const std::vector<cv::Mat>& blobs,
                  const std::vector<Shape>& inputs) {
    std::ostringstream text;
    text << "layer \"" << params.name << "\" (" << params.type << "): " << error.err << listShapes("; inputs", inputs)
         << listShapes("; blobs", shapesOf(blobs));
    const char* separator = "; ";
    for (const auto& [key, value] : params)
        if (value.size() > 0 && value.size() <= 8)
            text << std::exchange(separator, ", ") << key << '=' << value;
    throw cv::Exception(error.code, text.str(), error.func, error.file, error.line);
}

Node* nodeOf(const cv::dnn::Layer* layer) {
    const auto* facade = dynamic_cast<const Facade*>(layer);
    return facade ? &facade->node() : nullptr;
}

Node::Node(const Facade& owner, cv::dnn::LayerParams layerParams, const Adapter& layerAdapter)
    : facade(owner), params(std::move(layerParams)), adapter(layerAdapter) {}

Node::~Node() {
    reset();
}

template <class Action>
auto Node::named(const std::vector<Shape>& shapes, Action action) {
    try {
        return action();
    } catch (const cv::Exception& error) {
        rethrowNamed(error, params, layer().blobs, shapes);
    }
}

bool Node::targetsOpenCL() const {
    const int target = layer().preferableTarget;
    return (target == cv::dnn::DNN_TARGET_OPENCL || target == cv::dnn::DNN_TARGET_OPENCL_FP16) && cv::ocl::useOpenCL();
}

bool Node::runsInPlace() const {
    return inputs.size() == 1 && outputs.size() == 1 && inputs[0].buffer && inputs[0].buffer == outputs[0].buffer;
}

bool Node::getMemoryShapes(const std::vector<Shape>& inputShapes, int required, std::vector<Shape>& outputShapes,
                           std::vector<Shape>& internals) {
    Graph::endSetUp();
    return named(inputShapes, [&] {
        const bool inPlace = facade.original()->getMemoryShapes(inputShapes, required, outputShapes, internals);
        requireCountable(inputShapes);
        requireCountable(outputShapes);
        declaredInputs_ = inputShapes;
        declaredOutputs_ = outputShapes;
        return inPlace;
    });
}

void Node::finalize(cv::InputArrayOfArrays inputArrays, cv::OutputArrayOfArrays outputArrays) {
    reset();
    hasRun_ = false;
    inputs = describeBlobs(inputArrays, declaredInputs_);
    outputs = describeBlobs(outputArrays, declaredOutputs_);
    Graph::enlist(*this, inputArrays, outputArrays);
    named(declaredInputs_, [&] {
        if (adapter.checkBlobs)
            adapter.checkBlobs(layer());
        facade.original()->finalize(inputArrays, outputArrays);
    });
}

void Node::forgetFusion() {
    reader = nullptr;
    skipped.clear();
    constantInputs.clear();
    chain.reset();
    graph.reset();
}

void Node::reset() {
    if (const std::shared_ptr<Graph> left = graph)
        left->dissolve();
    forgetFusion();
}

Node* Node::peer(const cv::dnn::Layer* other) const {
    Node* node = nodeOf(other);
    return node && graph && node->graph == graph && outputs.size() == 1 ? node : nullptr;
}

bool Node::takeOver(const std::vector<Node*>& followers) {
    std::vector<Node*> members{this};
    members.insert(members.end(), followers.begin(), followers.end());
    // Only a layer in place proves that nobody, the caller included, wants the values before it.
    if (layer().type != "Convolution" || !skipped.empty() || !members.back()->runsInPlace() ||
        !isSkippedByOpenCV(members.back()->layer().type) || !Chain(members).canPlan())
        return false;
    skipped = followers;
    return true;
}

bool Node::tryFuse(const cv::Ptr<cv::dnn::Layer>& next) {
    if (!targetsOpenCL()) {
        cv::Ptr<cv::dnn::Layer> offered = originalOf(next);
        return facade.original()->tryFuse(offered);
    }
    if (graph)
        graph->allowFusion();
    reader = peer(next.get());
    if (!reader || !takeOver({reader}))
        return false;
    reader = nullptr;
    return true;
}

bool Node::setActivation(const cv::Ptr<cv::dnn::ActivationLayer>& activation) {
    if (!activation || !targetsOpenCL())
        return facade.original()->setActivation(originalOf(activation));
    // An activation that tryFuse() was not offered stands behind an Eltwise sum. Net then passes the sum's
    // other input as an extra one, throws if that is one of several outputs, and redirects only one input of
    // each layer that reads the result.
    Node* last = peer(activation.get());
    if (!last || !reader || last == reader || reader->layer().type != "Eltwise" || inputs.size() != 1 ||
        reader->inputs.size() != 2 || graph->mayHaveSiblings(*reader, 1 - Chain::inputFrom(*this, *reader)) ||
        graph->isReadTwiceByOneLayer(*last) || !takeOver({reader, last}))
        return false;
    reader = nullptr;
    return true;
}

void Node::improveTransfers(const std::vector<cv::UMat>& inputBlobs, const std::vector<cv::UMat>& outputBlobs) const {
    // Net converts an input to halves through a mapping, not an upload.
    for (size_t i = 0; i < std::min(inputs.size(), inputBlobs.size()); ++i)
        if (inputs[i].depth == CV_32F && gainsFromLocking(inputBlobs[i]) && graph->comesFromTheHost(inputs[i].buffer))
            lockNow(inputBlobs[i], graph->hostMemory(inputs[i].buffer));
    for (size_t i = 0; i < std::min(outputs.size(), outputBlobs.size()); ++i) {
        const cv::UMat& output = outputBlobs[i];
        // Net has dropped a Concat and made this output a part of it, although the caller may have asked for it.
        if (output.dims > 2 && output.step[0] * output.size[0] != output.total() * output.elemSize())
            allowDownloadOfViews(output);
        else if (gainsFromLocking(output))
            lockOnTransfer(output, graph->hostMemory(outputs[i].buffer));
    }
}

void Node::forward_ocl(const std::vector<cv::UMat>& inputBlobs, std::vector<cv::UMat>& outputBlobs) {
    try {
        if (graph)
            graph->prepare();
        if (!chain)
            chain = std::make_shared<Chain>(std::vector<Node*>{this});
        if (graph && !std::exchange(hasRun_, true))
            improveTransfers(inputBlobs, outputBlobs);
        chain->visit(*this, inputBlobs, outputBlobs);
    } catch (const cv::Exception& error) {
        const Node& head = chain ? chain->head() : *this;
        rethrowNamed(error, head.params, head.layer().blobs,
                     &head == this ? shapesOf(inputBlobs) : head.declaredInputs_);
    }
}

void Node::forward(cv::InputArrayOfArrays inputArrays, cv::OutputArrayOfArrays outputArrays,
                   cv::OutputArrayOfArrays internals) {
    if (graph)
        graph->noteForward();
    if (!inputArrays.isUMatVector() || !outputArrays.isUMatVector() || !targetsOpenCL())
        return facade.original()->forward(inputArrays, outputArrays, internals);
    // Net takes back whatever the vector holds afterwards, so a layer may replace an output.
    forward_ocl(*static_cast<const std::vector<cv::UMat>*>(inputArrays.getObj()),
                *static_cast<std::vector<cv::UMat>*>(outputArrays.getObj()));
}

} // namespace ocl4dnn
