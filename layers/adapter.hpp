#pragma once

#include "layers/compat.hpp"
#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

/// What an adapter sees of its layer.
struct LayerView {
    /// With the public fields and blobs as the user left them.
    const cv::dnn::Layer& layer;
    const cv::dnn::LayerParams& params;
    /// An input that the previous fused layer hands over in registers has a shape and a type, but no storage.
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    /// The formula of that input.
    Expr upstream;
    /// Applies the layers that are fused after this one.
    std::function<Expr(Expr)> downstream;
    /// Adds the chain's branch, if it has one.
    std::function<void(Epilogue&)> branch = nullptr;

    template <class PublicClass>
    const PublicClass& as() const {
        return dynamic_cast<const PublicClass&>(layer);
    }
    int inputCount() const { return static_cast<int>(inputs.size()); }
    int blobCount() const { return static_cast<int>(layer.blobs.size()); }
    /// Throws Unsupported for an input that is not in memory.
    const Tensor& input(int index = 0) const;
    /// The same, for layers that compute in floats.
    const Tensor& floatInput(int index = 0) const;
    const Tensor& output() const { return outputs.front(); }
    /// An input as an operand of a formula, whether it is in memory or not.
    Expr value(int index = 0) const;
    /// Negative indices count from the end.
    Tensor blob(int index) const;
    /// Operand `index` of a layer whose later operands are either all blobs or all inputs. Empty if there is none.
    Tensor operand(int index) const;
    /// The epilogue that applies the layer's own formula and then everything fused after it.
    Epilogue epilogue(Expr own, int channelAxis) const;

    /// Checks the axis against the first input, and makes it non-negative.
    int axis(int given) const;
    std::string word(const char* key, const char* fallback) const;
    std::vector<int> integers(const char* key) const;
    std::vector<float> reals(const char* key) const;
};

/// One value per index of `axis`, shaped to broadcast against `like`.
Tensor alongAxis(const Tensor& values, const Tensor& like, int axis);

/// How the plugin runs one layer type. Functions throw Unsupported for what must go to OpenCV's layer.
struct Adapter {
    enum Trait {
        /// plan() uses LayerView::epilogue().
        HasEpilogue = 1,
        /// The layer only changes the shape whenever Net runs it in place.
        IdleInPlace = 2,
        /// Its formula reads other positions than the one it writes.
        Rearranges = 4,
        /// The output holds indices, which halves cannot count past 2048.
        FirstOutputIndexes = 8,
        SecondOutputIndexes = 16,
    };

    /// The layer as a per-element formula, which can fuse with its neighbours.
    Expr (*express)(const LayerView&) = nullptr;
    /// Plans the layer. Without it, the formula is assigned to the output.
    void (*plan)(Plan&, const LayerView&) = nullptr;
    int traits = 0;
    /// The output of a layer that does not depend on the input's values.
    cv::Mat (*constant)(const LayerView&) = nullptr;
    /// Rejects blobs that OpenCV's own finalize() would read past.
    void (*checkBlobs)(const cv::dnn::Layer&) = nullptr;
    /// A public field that users change between forwards.
    float (*liveSetting)(const cv::dnn::Layer&) = nullptr;

    bool has(Trait trait) const { return (traits & trait) != 0; }
};

} // namespace ocl4dnn
