#pragma once

#include "test/layers/defined_layers.hpp"

namespace ocl4dnn::test {

/// A net that is drawn from rng(), with users' layers among the others. It takes inputs of two shapes.
class RandomGraph {
public:
    /// In a quantized graph every step is exact in FP32, so no value falls on the other side of a rounding.
    explicit RandomGraph(bool isQuantized);

    /// New values, in one of the two shapes.
    void drawInput(int shape);
    /// The last layer, most dead ends, and now and then something between.
    std::vector<int> drawOutputs() const;
    /// Gives one layer new blobs, and returns its number. Zero if none has any.
    int drawWeights();
    std::string describe() const;

    DefinedNet net;

private:
    const Shape& shapeOfValue(int value, int variant = 0) const { return samples_[variant][value].shape; }
    int add(const DefinedLayer& layer, const std::vector<int>& from);
    int source() const;
    int partnerOf(int value);
    DefinedLayer product(DefinedLayer layer) const;

    int grow(int in);
    int addConvolution(int in);
    int addPointwise(int in);
    int addJoin(int in);
    int addView(int in);
    int addWindow(int in);
    int addTokenBlock(int in);
    int addAttention(int in);
    int addGate(int in);
    int addInt8Layers(int in);
    int rounded(int in);

    bool isQuantized_;
    /// The output of each layer, for an input of each shape.
    std::array<std::vector<Array>, 2> samples_;
    /// The layers that further ones may read.
    std::vector<int> sources_;
};

} // namespace ocl4dnn::test
