#pragma once

#include "layers/compat.hpp"
#include "ocl4dnn/graph/graph.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

/// Halves hold every integer up to this one.
constexpr int largestHalfIndex = 2048;

/// Reasons that the report gives in more than one place.
constexpr const char* noKernelReason = "the plugin has no kernel for this layer type";
constexpr const char* sizedByValuesReason = "the output's size depends on values";
constexpr const char* foreignReason = "the layer is not the plugin's";

/// What describes a layer. Graphs share it, since they may run after the layer is gone.
struct LayerFacts {
    /// OpenCV's own, for its public fields.
    cv::Ptr<cv::dnn::Layer> layer;
    cv::dnn::LayerParams params;
    std::vector<cv::Mat> blobs;

    /// The same tensor each time, so that its memory on the device is shared too.
    const Tensor& constant(size_t blob) const;
    /// The same, for what `unpack` makes of a blob that kernels cannot read as it is.
    const Tensor& constant(size_t blob, const std::function<cv::Mat()>& unpack) const;

private:
    mutable std::map<size_t, Tensor> constants_;
};

/// What an adapter sees of its layer.
struct LayerView {
    LayerView(std::shared_ptr<const LayerFacts> described, std::vector<Tensor> in, std::vector<Tensor> out)
        : facts(std::move(described)), params(facts->params), inputs(std::move(in)), outputs(std::move(out)) {}

    std::shared_ptr<const LayerFacts> facts;
    const cv::dnn::LayerParams& params;
    /// Dense. One that is left out or has no elements is empty.
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;

    template <class PublicClass>
    const PublicClass& as() const {
        return dynamic_cast<const PublicClass&>(*facts->layer);
    }
    int inputCount() const { return static_cast<int>(inputs.size()); }
    int blobCount() const { return static_cast<int>(facts->blobs.size()); }
    const Tensor& input(int index = 0) const;
    Tensor optionalInput(int index) const { return index < inputCount() ? inputs[index] : Tensor(); }
    /// The values of an input that the adapter asks to know. None if it is left out.
    std::vector<double> known(int index) const;
    /// The same as integers, or else those of an attribute.
    std::vector<int> knownIntegers(int index, const char* attribute = "") const;
    /// Like input(), for layers that compute in floats.
    const Tensor& floatInput(int index = 0) const;
    const Tensor& output() const { return outputs.front(); }
    /// Negative indices count from the end.
    Tensor blob(int index) const;
    /// Operand `index` of a layer whose blobs stand between its first input and any others. Empty if there is none.
    Tensor operand(int index) const;
    /// Whether ONNX's specification gives the layer its meaning. Only that importer sets this parameter.
    bool isOnnx() const { return params.has("has_dynamic_shapes"); }

    /// Checks the axis against the first input, and makes it non-negative.
    int axis(int given) const;
    std::string word(const char* key, const char* fallback) const;
    std::vector<int> integers(const char* key) const;
    std::vector<float> reals(const char* key) const;
};

/// For a valid attribute that can be honoured neither on the device nor by OpenCV's code.
void refuseIf(bool cannotBeRight, const std::string& attribute, const std::string& cure);
/// Refuses unless OpenCV has given the output the shape that the specification does.
void requireShape(const Tensor& output, const Shape& specified, const std::string& attribute, const std::string& cure);

/// One value per index of `axis`, shaped to broadcast against `like`.
Tensor alongAxis(const Tensor& values, const Tensor& like, int axis);

/// How the plugin runs one layer type. What must go to OpenCV's layer throws Unsupported, here or in its operator.
struct Adapter {
    enum Trait {
        /// The layer only changes the shape whenever Net runs it in place.
        IdleInPlace = 1,
        /// The output holds indices, which halves cannot count past 2048.
        FirstOutputIndexes = 2,
        SecondOutputIndexes = 4,
        /// Its blobs are matrices that OpenCV's layer packs once, so that edits in place do not reach it either.
        PacksWeights = 8,
        /// It reads public fields that OpenCV's layer sets in finalize().
        ReadsSetUp = 16,
        /// The outputs follow from the inputs' shapes.
        ReadsOnlyShapes = 32,
        TakesEmptyTensors = 64,
        /// It is never folded.
        IsRandom = 128,
        TakesFloat8 = 256,
    };

    /// Adds the nodes that write the outputs.
    void (*lower)(Graph&, const LayerView&) = nullptr;
    int traits = 0;
    /// The output of a layer that does not depend on the input's values.
    Tensor (*constant)(const LayerView&) = nullptr;
    /// Rejects blobs that OpenCV's own finalize() would read past.
    void (*checkBlobs)(const cv::dnn::Layer&) = nullptr;
    /// A public field that users change between forwards.
    float (*liveSetting)(const cv::dnn::Layer&) = nullptr;
    /// One bit for each input whose values OpenCV 5's front end must know on the host.
    unsigned knownInputs = 0;
    /// That of every output, where OpenCV 5's own shape inference is not to be used.
    Shape (*outputShape)(const LayerView&) = nullptr;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    bool mustKnow(size_t input) const { return input < 32 && (knownInputs >> input & 1U) != 0; }
    constexpr Adapter knowing(std::initializer_list<int> inputs) const {
        Adapter changed = *this;
        for (const int input : inputs)
            changed.knownInputs |= 1U << input;
        return changed;
    }
    constexpr Adapter shapedBy(Shape (*shape)(const LayerView&)) const {
        Adapter changed = *this;
        changed.outputShape = shape;
        return changed;
    }
};

/// Lowers a layer that is a formula of each element. With several inputs and as many outputs, it applies to each pair.
void lowerFormula(Graph& graph, const LayerView& layer, Expr (*express)(const LayerView&));
template <Expr (*Express)(const LayerView&)>
void formula(Graph& graph, const LayerView& layer) {
    lowerFormula(graph, layer, Express);
}

/// Lowers a layer that no pass needs to understand. `plan` gets dense tensors, unless it takes views.
void lowerRoutine(Graph& graph, const LayerView& layer, void (*plan)(Plan&, const LayerView&), bool takesViews = false);
template <void (*PlanLayer)(Plan&, const LayerView&), bool TakesViews = false>
void routine(Graph& graph, const LayerView& layer) {
    lowerRoutine(graph, layer, PlanLayer, TakesViews);
}

/// OpenCV's classes are not exported, but their mangled names start with the namespace.
bool isOpenCVs(const cv::dnn::Layer& layer);

/// Throws an exception that is being handled again, with the layer's name, shapes and parameters.
[[noreturn]] void rethrowNamed(const cv::Exception& error, const cv::dnn::LayerParams& params,
                               const std::vector<cv::Mat>& blobs, const std::vector<Shape>& inputs);

template <class Array>
std::vector<Shape> shapesOf(const std::vector<Array>& arrays) {
    std::vector<Shape> shapes(arrays.size());
    std::transform(arrays.begin(), arrays.end(), shapes.begin(), shapeOf<Array>);
    return shapes;
}

} // namespace ocl4dnn
