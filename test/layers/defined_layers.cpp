#include "test/layers/defined_layers.hpp"

#include "test/support/references.hpp"

namespace ocl4dnn::test {

using Arrays = DefinedLayer::Arrays;

int DefinedNet::add(const DefinedLayer& layer, const std::vector<int>& from) {
    layers.push_back(layer);
    return spec.add(layer.spec, {from.begin(), from.end()});
}

void DefinedNet::evaluate(std::vector<Array>& values) const {
    for (size_t i = values.size() - 1; i < layers.size(); ++i) {
        const auto& [layer, from] = spec.layers[i];
        Arrays inputs;
        for (const Pin pin : from)
            inputs.push_back(values[pin.layer]);
        values.push_back(layers[i].definition(inputs, Arrays(layer.blobs.begin(), layer.blobs.end())));
    }
}

std::vector<Array> DefinedNet::values() const {
    std::vector<Array> all{Array(spec.inputs[0])};
    evaluate(all);
    return all;
}

namespace defined {
namespace {

using Element = std::function<double(const Shape& index, const Arrays& inputs, const Arrays& blobs)>;
using Resizing = std::function<void(Shape& shape, const Arrays& inputs)>;

/// The output has the first input's shape, unless `resize` changes that.
DefinedLayer byElement(LayerSpec spec, const Element& element, const Resizing& resize = {}) {
    return {std::move(spec), [=](const Arrays& inputs, const Arrays& blobs) {
                Shape shape = inputs[0].shape;
                if (resize)
                    resize(shape, inputs);
                return Array::generate(shape, [&](const Shape& index) { return element(index, inputs, blobs); });
            }};
}

/// `source` turns an index of the output into that of the input.
DefinedLayer moving(LayerSpec spec, const std::function<void(Shape& index, const Shape& in)>& source,
                    const Resizing& resize = {}) {
    const auto element = [=](Shape index, const Arrays& in, const Arrays&) {
        source(index, in[0].shape);
        return in[0](index);
    };
    return byElement(std::move(spec), element, resize);
}

Params quantization(double scale, int zeroPoint) {
    return {{"scales", scale}, {"zeropoints", zeroPoint}};
}

} // namespace

DefinedLayer pointwise(LayerSpec spec, const std::function<double(double)>& function) {
    return byElement(std::move(spec),
                     [=](const Shape& i, const Arrays& in, const Arrays&) { return function(in[0](i)); });
}

DefinedLayer relu(double slope) {
    return pointwise({"ReLU", {{"negative_slope", slope}}}, [=](double x) { return x > 0 ? x : slope * x; });
}

DefinedLayer sigmoid() {
    return pointwise({"Sigmoid"}, [](double x) { return 1 / (1 + std::exp(-x)); });
}

DefinedLayer affine(double scale, double shift) {
    return pointwise({"Power", {{"scale", scale}, {"shift", shift}}}, [=](double x) { return x * scale + shift; });
}

DefinedLayer users(const std::string& type) {
    return pointwise({type}, [=](double x) { return type == "ForeignIdle" ? x : 1 - x / 2; });
}

DefinedLayer batchNorm(int channels) {
    return byElement(batchNormSpec(channels), [](const Shape& i, const Arrays& in, const Arrays& blobs) {
        const auto blob = [&](int index) { return blobs[index].values[i[1]]; };
        return (in[0](i) - blob(0)) / std::sqrt(blob(1) + 1e-5) * blob(2) + blob(3);
    });
}

DefinedLayer prelu(int channels) {
    return byElement({"ChannelsPReLU", {}, {randomMat({1, channels})}},
                     [](const Shape& i, const Arrays& in, const Arrays& blobs) {
                         return in[0](i) * (in[0](i) > 0 ? 1 : blobs[0].values[i[1]]);
                     });
}

DefinedLayer binary(const std::string& operation, bool asEltwise) {
    const LayerSpec eltwise{"Eltwise",
                            {{"operation", operation == "add"   ? "sum"
                                           : operation == "mul" ? "prod"
                                                                : "max"}}};
    return byElement(asEltwise ? eltwise : binarySpec(operation), [=](const Shape& i, const Arrays& in, const Arrays&) {
        return operation == "add"   ? in[0](i) + in[1](i)
               : operation == "mul" ? in[0](i) * in[1](i)
                                    : std::max(in[0](i), in[1](i));
    });
}

DefinedLayer channelGate() {
    return {hasType("NaryEltwise") ? binarySpec("mul") : LayerSpec{"Scale", {{"axis", 0}}}, binary("mul").definition};
}

DefinedLayer constant(const cv::Mat& values) {
    return {{"Const", {}, {values}}, [](const Arrays&, const Arrays& blobs) { return blobs[0]; }};
}

DefinedLayer convolution(int inputs, int outputs, int size, int stride, int groups, bool bias) {
    return {convolutionSpec(inputs / groups, outputs, size, {{"stride", stride}, {"group", groups}}, bias),
            [=](const Arrays& in, const Arrays& blobs) {
                const Array sums =
                    ConvolutionCase::square(in[0].shape, outputs, size, stride, groups).sums(in[0], blobs[0]);
                return Array::generate(sums.shape,
                                       [&](const Shape& i) { return sums(i) + (bias ? blobs[1].values[i[1]] : 0); });
            }};
}

DefinedLayer dense(int inputs, int outputs) {
    const double range = 1.7 / std::sqrt(inputs);
    return {{"InnerProduct",
             {{"num_output", outputs}, {"axis", 3}},
             {randomMat({outputs, inputs}, -range, range), randomMat({1, outputs})}},
            [](const Arrays& in, const Arrays& blobs) {
                const Array sums = referenceMatMul(in[0], permuted(blobs[0], {1, 0}));
                return Array::generate(sums.shape, [&](const Shape& i) { return sums(i) + blobs[1](i); });
            }};
}

DefinedLayer matMul() {
    return {{hasType("MatMul") ? "MatMul" : "InnerProduct"},
            [](const Arrays& in, const Arrays&) { return referenceMatMul(in[0], in[1]); }};
}

DefinedLayer pooling(bool takesMaximum) {
    const LayerSpec spec{"Pooling", {{"pool", takesMaximum ? "max" : "ave"}, {"kernel_size", 3}, {"pad", 1}}};
    return byElement(spec, [=](const Shape& i, const Arrays& in, const Arrays&) {
        const Window window = ConvolutionCase::square(in[0].shape, 1, 3).window;
        double result = takesMaximum ? -HUGE_VAL : 0;
        for (int tap = 0; tap < window.taps(); ++tap)
            if (const auto position = tapPosition(window, in[0].shape, i, tap))
                result = takesMaximum ? std::max(result, in[0](*position)) : result + in[0](*position) / window.taps();
        return result;
    });
}

DefinedLayer globalAverage() {
    const auto mean = [](const Shape& i, const Arrays& in, const Arrays&) {
        const Shape& shape = in[0].shape;
        return cv::mean(cv::Mat(in[0].values).reshape(1, shape[0] * shape[1]).row(i[0] * shape[1] + i[1]))[0];
    };
    return byElement({"Pooling", {{"pool", "ave"}, {"global_pooling", true}}}, mean,
                     [](Shape& shape, const Arrays&) { shape[2] = shape[3] = 1; });
}

DefinedLayer softmax(int axis) {
    return {{"Softmax", {{"axis", axis}}},
            [=](const Arrays& in, const Arrays&) { return referenceSoftmax(in[0], axis); }};
}

DefinedLayer layerNorm() {
    // A wide epsilon, since a line may have a single value.
    const double epsilon = 0.25;
    return byElement({"LayerNormalization", {{"axis", 3}, {"epsilon", epsilon}}}, [=](const Shape& i, const Arrays& in,
                                                                                      const Arrays&) {
        const int length = in[0].shape[3];
        double mean = 0;
        double square = 0;
        for (Shape other{i[0], i[1], i[2], 0}; other[3] < length; ++other[3]) {
            mean += in[0](other) / length;
            square += in[0](other) * in[0](other) / length;
        }
        return (in[0](i) - mean) / std::sqrt(square - mean * mean + epsilon) * in[1].values[i[3]] + in[2].values[i[3]];
    });
}

DefinedLayer concat(int axis) {
    const auto element = [=](Shape i, const Arrays& in, const Arrays&) {
        auto part = in.begin();
        for (; i[axis] >= part->shape[axis]; ++part)
            i[axis] -= part->shape[axis];
        return (*part)(i);
    };
    return byElement({"Concat", {{"axis", axis}}}, element, [=](Shape& shape, const Arrays& in) {
        for (size_t part = 1; part < in.size(); ++part)
            shape[axis] += in[part].shape[axis];
    });
}

DefinedLayer channels(int first, int end) {
    return moving(
        {"Slice", {{"begin", ints({0, first})}, {"size", ints({-1, end - first})}}},
        [=](Shape& i, const Shape&) { i[1] += first; }, [=](Shape& shape, const Arrays&) { shape[1] = end - first; });
}

DefinedLayer permute(const std::vector<int>& order) {
    return {{"Permute", {{"order", ints(order)}}},
            [=](const Arrays& in, const Arrays&) { return permuted(in[0], order); }};
}

DefinedLayer shuffle(int groups) {
    return moving({"ShuffleChannel", {{"group", groups}}},
                  [=](Shape& i, const Shape& in) { i[1] = i[1] % groups * (in[1] / groups) + i[1] / groups; });
}

DefinedLayer asRow() {
    return {{"Reshape", {{"dim", ints({0, 0, 1, -1})}}}, [](const Arrays& in, const Arrays&) {
                const Shape& shape = in[0].shape;
                return in[0].reshaped({shape[0], shape[1], 1, shape[2] * shape[3]});
            }};
}

DefinedLayer padding() {
    return byElement(
        {"Padding", {{"paddings", ints({0, 0, 0, 0, 1, 0})}}},
        [](Shape i, const Arrays& in, const Arrays&) { return --i[2] < 0 ? 0 : in[0](i); },
        [](Shape& shape, const Arrays&) { ++shape[2]; });
}

DefinedLayer doubledSize() {
    return moving(
        {"Resize", {{"interpolation", "nearest"}, {"zoom_factor", 2}}},
        [](Shape& i, const Shape&) {
            i = {i[0], i[1], i[2] / 2, i[3] / 2};
        },
        [](Shape& shape, const Arrays&) {
            shape = {shape[0], shape[1], 2 * shape[2], 2 * shape[3]};
        });
}

DefinedLayer quantize(double scale, int zeroPoint) {
    return pointwise({"Quantize", quantization(scale, zeroPoint), {}, CV_8S},
                     [=](double x) { return std::clamp(std::nearbyint(x / scale) + zeroPoint, -128.0, 127.0); });
}

DefinedLayer dequantize(double scale, int zeroPoint) {
    return pointwise({"Dequantize", quantization(scale, zeroPoint)}, [=](double x) { return (x - zeroPoint) * scale; });
}

DefinedLayer quantizedConvolution(int inputs, int outputs, int size, int inZeroPoint, int outZeroPoint) {
    Params params = quantization(1, outZeroPoint);
    params.insert(params.end(), {{"input_scale", 1.0},
                                 {"input_zeropoint", inZeroPoint},
                                 {"kernel_size", size},
                                 {"pad", size / 2},
                                 {"num_output", outputs}});
    const cv::Mat multipliers(1, outputs, CV_32F, std::exp2(-std::round(std::log2(75 * size * std::sqrt(inputs)))));
    const std::vector blobs{randomArray({outputs, inputs, size, size}, Type::I8).toMat(Type::I8),
                            randomArray({1, outputs}, Type::I32, -900, 900).toMat(Type::I32), multipliers};
    return {{"ConvolutionInt8", params, blobs, CV_8S}, [=](const Arrays& in, const Arrays& terms) {
                const Array sums =
                    ConvolutionCase::square(in[0].shape, outputs, size).sums(in[0], terms[0], inZeroPoint);
                return Array::generate(sums.shape, [&](const Shape& i) {
                    return referenceRequantize(sums(i), terms[1].values[i[1]], terms[2].values[i[1]], outZeroPoint);
                });
            }};
}

DefinedLayer int8Lookup() {
    Params params = quantization(1, 0);
    params.insert(params.end(), {{"input_scale", 1.0}, {"input_zeropoint", 0}});
    return byElement({"TanHInt8", params, {randomArray({1, 256}, Type::I8).toMat(Type::I8)}, CV_8S},
                     [](const Shape& i, const Arrays& in, const Arrays& blobs) {
                         return blobs[0].values[static_cast<size_t>(in[0](i) + 128)];
                     });
}

void putWeightsOnAGrid(LayerSpec& product) {
    cv::Mat& weights = product.blobs[0];
    const int rows = weights.size[0];
    const int length = static_cast<int>(weights.total()) / rows;
    const double step = std::exp2(-std::round(std::log2(75 * std::sqrt(length))));
    Array steps = randomArray(shapeOf(weights), Type::I32, -127, 127);
    // As a quantizer does, this makes each row reach the end of the range.
    for (int row = 0; row < rows; ++row)
        steps.values[row * length + pick(0, length - 1)] = oneOf<int>({-127, 127});
    weights = steps.toMat() * step;
    if (product.blobs.size() > 1)
        product.blobs[1] = randomArray({1, rows}, Type::I32, -127, 127).toMat() / 128;
}

} // namespace defined
} // namespace ocl4dnn::test
