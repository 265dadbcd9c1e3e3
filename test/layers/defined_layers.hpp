// Layers beside their definitions in FP64, which owe nothing to OpenCV's code. All take inputs of any size.
#pragma once

#include "test/support/nets.hpp"

namespace ocl4dnn::test {

struct DefinedLayer {
    using Arrays = std::vector<Array>;

    LayerSpec spec;
    /// The first output, from the inputs and the layer's blobs.
    std::function<Array(const Arrays& inputs, const Arrays& blobs)> definition;
};

/// A net whose layers all have definitions.
struct DefinedNet {
    NetSpec spec;
    std::vector<DefinedLayer> layers;

    int add(const DefinedLayer& layer, const std::vector<int>& from);
    /// Reads the layer that was added last.
    int then(const DefinedLayer& layer) { return add(layer, {static_cast<int>(layers.size())}); }
    /// Appends the outputs of the layers that `values` lacks. It begins with the net's input.
    void evaluate(std::vector<Array>& values) const;
    /// The output of each layer, by its number.
    std::vector<Array> values() const;
};

namespace defined {

DefinedLayer pointwise(LayerSpec spec, const std::function<double(double)>& function);
DefinedLayer relu(double slope = 0);
DefinedLayer sigmoid();
DefinedLayer affine(double scale, double shift);
DefinedLayer users(const std::string& type);
DefinedLayer batchNorm(int channels);
DefinedLayer prelu(int channels);
/// "add", "mul" or "max", of two inputs of one shape. Net has a fusion of its own for the old Eltwise.
DefinedLayer binary(const std::string& operation, bool asEltwise = false);
/// The first input times the second, which has one value for each image and channel.
DefinedLayer channelGate();
DefinedLayer constant(const cv::Mat& values);

/// Square, and padded by half its size.
DefinedLayer convolution(int inputs, int outputs, int size, int stride = 1, int groups = 1, bool bias = true);
/// Over the last of four axes.
DefinedLayer dense(int inputs, int outputs);
DefinedLayer matMul();
/// 3x3, with the size kept.
DefinedLayer pooling(bool takesMaximum);
DefinedLayer globalAverage();
DefinedLayer softmax(int axis);
/// Over the last of four axes. Needs hasType("LayerNormalization"), and the scale and the shift as further inputs.
DefinedLayer layerNorm();

DefinedLayer concat(int axis);
DefinedLayer channels(int first, int end);
DefinedLayer permute(const std::vector<int>& order);
DefinedLayer shuffle(int groups);
/// [image][channel][1][pixel]
DefinedLayer asRow();
/// One row of zeros on top.
DefinedLayer padding();
DefinedLayer doubledSize();

DefinedLayer quantize(double scale, int zeroPoint);
DefinedLayer dequantize(double scale, int zeroPoint);
/// With multipliers that are powers of two.
DefinedLayer quantizedConvolution(int inputs, int outputs, int size, int inZeroPoint, int outZeroPoint);
DefinedLayer int8Lookup();

/// Makes a product's weights and bias what a QDQ model has: small whole numbers times a power of two.
void putWeightsOnAGrid(LayerSpec& product);

} // namespace defined
} // namespace ocl4dnn::test
