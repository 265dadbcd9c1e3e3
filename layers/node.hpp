#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn {

class Chain;
class Graph;
class Node;

/// The side of a registered layer that the plugin talks to. See wrapper.hpp for the side that OpenCV sees.
class Facade {
public:
    Facade() = default;
    Facade(const Facade&) = delete;
    Facade& operator=(const Facade&) = delete;
    virtual ~Facade() = default;

    virtual const cv::dnn::Layer& publicLayer() const = 0;
    /// OpenCV's own layer, with the public fields brought up to date.
    virtual cv::Ptr<cv::dnn::Layer> original() const = 0;
    virtual Node& node() const = 0;
};

/// An input or output as finalize() saw it.
struct Blob {
    Shape shape;
    int depth = CV_32F;
    /// Identifies the memory that Net assigned. Never dereferenced.
    const void* buffer = nullptr;
};

/// Adds the layer's name, shapes and parameters to an exception that is being handled.
[[noreturn]] void rethrowNamed(const cv::Exception& error, const cv::dnn::LayerParams& params,
                               const std::vector<cv::Mat>& blobs, const std::vector<Shape>& inputs);

/// One layer's state on an OpenCL target.
class Node : public std::enable_shared_from_this<Node> {
public:
    Node(const Facade& owner, cv::dnn::LayerParams layerParams, const Adapter& layerAdapter);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node();

    bool targetsOpenCL() const;
    bool getMemoryShapes(const std::vector<Shape>& inputShapes, int required, std::vector<Shape>& outputShapes,
                         std::vector<Shape>& internals);
    void finalize(cv::InputArrayOfArrays inputArrays, cv::OutputArrayOfArrays outputArrays);
    /// Net's two offers of fusion. A true result makes Net skip the offered layer.
    bool tryFuse(const cv::Ptr<cv::dnn::Layer>& next);
    bool setActivation(const cv::Ptr<cv::dnn::ActivationLayer>& activation);
    void forward(cv::InputArrayOfArrays inputArrays, cv::OutputArrayOfArrays outputArrays,
                 cv::OutputArrayOfArrays internals);
    /// Forgets the set-up, and with it that of every layer which may have been fused with this one.
    void reset();
    void forgetFusion();

    bool runsInPlace() const;
    /// Whether the output is the input under another shape.
    bool isIdle() const { return adapter.has(Adapter::IdleInPlace) && runsInPlace(); }
    const cv::dnn::Layer& layer() const { return facade.publicLayer(); }

    const Facade& facade;
    cv::dnn::LayerParams params;
    const Adapter& adapter;

    std::vector<Blob> inputs;
    std::vector<Blob> outputs;
    std::shared_ptr<Graph> graph;
    /// The position in the graph's order.
    int step = 0;
    /// The only layer that reads the output, or that of the last layer which Net skips for this one.
    Node* reader = nullptr;
    /// The layers that Net skips because this one has taken them over.
    std::vector<Node*> skipped;
    /// For each input, the Const layer that serves it alone.
    std::vector<const Node*> constantInputs;
    std::shared_ptr<Chain> chain;

private:
    void forward_ocl(const std::vector<cv::UMat>& inputBlobs, std::vector<cv::UMat>& outputBlobs);
    void improveTransfers(const std::vector<cv::UMat>& inputBlobs, const std::vector<cv::UMat>& outputBlobs) const;
    Node* peer(const cv::dnn::Layer* other) const;
    bool takeOver(const std::vector<Node*>& followers);
    template <class Action>
    auto named(const std::vector<Shape>& shapes, Action action);

    /// From getMemoryShapes(): a cv::Mat cannot tell a vector from a column.
    std::vector<Shape> declaredInputs_;
    std::vector<Shape> declaredOutputs_;
    bool hasRun_ = false;
};

/// Null for a layer that is not the plugin's.
Node* nodeOf(const cv::dnn::Layer* layer);

} // namespace ocl4dnn
