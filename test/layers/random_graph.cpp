#include "test/layers/random_graph.hpp"

namespace ocl4dnn::test {
namespace {

using namespace defined;

constexpr double quantizationStep = 1.0 / 32;
/// Keeps the reference quick.
constexpr int largestSource = 1500;

bool oneIn(int cases) {
    return pick(1, cases) == 1;
}

int drawChannels() {
    return oneOf<int>({2, 3, 4, 6, 8, 8, 16});
}

} // namespace

RandomGraph::RandomGraph(bool isQuantized) : isQuantized_(isQuantized) {
    const int channels = drawChannels();
    for (std::vector<Array>& samples : samples_)
        samples.push_back(randomArray({pick(1, 2), channels, pick(2, 6), pick(2, 6)}));
    net.spec.inputs.resize(1);
    sources_.push_back(isQuantized ? rounded(0) : 0);
    const auto isUsers = [](const DefinedLayer& layer) { return layer.spec.type.rfind("Foreign", 0) == 0; };
    for (int steps = pick(3, 12); steps > 0 || std::all_of(net.layers.begin(), net.layers.end(), isUsers); --steps) {
        int value = grow(source());
        const auto isLarge = [&](const std::vector<Array>& samples) {
            return cv::norm(samples[value].values, cv::NORM_INF) > 8;
        };
        if (isQuantized)
            value = rounded(value);
        else if (isLarge(samples_[0]) || isLarge(samples_[1]))
            value = add(sigmoid(), {value});
        if (std::max(elementCount(shapeOfValue(value, 0)), elementCount(shapeOfValue(value, 1))) <= largestSource)
            sources_.push_back(value);
    }
    drawInput(0);
}

void RandomGraph::drawInput(int shape) {
    net.spec.inputs[0] = randomArray(shapeOfValue(0, shape), Type::F16).toMat();
}

std::vector<int> RandomGraph::drawOutputs() const {
    const int last = static_cast<int>(net.layers.size());
    std::vector<bool> isRead(last + 1);
    for (const auto& [layer, from] : net.spec.layers)
        for (const Pin pin : from)
            isRead[pin.layer] = true;
    std::vector<int> wanted;
    for (int layer = 1; layer <= last; ++layer)
        if (isRead[layer] ? oneIn(12) : !oneIn(8))
            wanted.push_back(layer);
    return wanted.empty() ? std::vector{last} : wanted;
}

int RandomGraph::drawWeights() {
    std::vector<int> weighted;
    for (size_t i = 0; i < net.layers.size(); ++i)
        if (!net.layers[i].spec.blobs.empty())
            weighted.push_back(static_cast<int>(i) + 1);
    if (weighted.empty())
        return 0;
    const int layer = oneOf(weighted);
    // The same values in another order keep their range and their grid. A multiplier or a variance stays valid.
    for (cv::Mat& blob : net.spec.layers[layer - 1].first.blobs) {
        blob = blob.clone();
        cv::Mat rows = blob.reshape(1, blob.dims > 2 || blob.rows > 1 ? blob.size[0] : 1);
        cv::flip(rows, rows, -1);
    }
    return layer;
}

std::string RandomGraph::describe() const {
    std::string text;
    int id = 0;
    for (const auto& [layer, from] : net.spec.layers) {
        Shape sources(from.size());
        std::transform(from.begin(), from.end(), sources.begin(), [](Pin pin) { return pin.layer; });
        text += ' ' + std::to_string(++id) + ':' + layer.type + toString(sources);
    }
    return text;
}

int RandomGraph::add(const DefinedLayer& layer, const std::vector<int>& from) {
    const int id = net.add(layer, from);
    for (std::vector<Array>& samples : samples_)
        net.evaluate(samples);
    return id;
}

/// Mostly the newest, so that chains form.
int RandomGraph::source() const {
    return oneIn(3) ? oneOf(sources_) : sources_.back();
}

/// Of the same shape. A fresh one is the output of a product more often than not.
int RandomGraph::partnerOf(int value) {
    const int count = shapeOfValue(value)[1];
    if (oneIn(4)) {
        const int partner = add(product(convolution(count, count, 1)), {value});
        return isQuantized_ ? rounded(partner) : partner;
    }
    std::vector<int> alike{value};
    std::copy_if(sources_.begin(), sources_.end(), std::back_inserter(alike), [&](int other) {
        return shapeOfValue(other, 0) == shapeOfValue(value, 0) && shapeOfValue(other, 1) == shapeOfValue(value, 1);
    });
    return oneOf(alike);
}

DefinedLayer RandomGraph::product(DefinedLayer layer) const {
    if (isQuantized_)
        putWeightsOnAGrid(layer.spec);
    return layer;
}

int RandomGraph::rounded(int in) {
    const int zeroPoint = oneOf<int>({0, 0, -5, 17});
    return add(dequantize(quantizationStep, zeroPoint), {add(quantize(quantizationStep, zeroPoint), {in})});
}

int RandomGraph::grow(int in) {
    const int kind = pick(0, 23);
    if (kind < 6)
        return addConvolution(in);
    if (kind < 10)
        return addPointwise(in);
    if (kind < 14)
        return addJoin(in);
    if (kind < 17)
        return addView(in);
    if (kind < 20)
        return add(users(oneOf(usersLayerTypes())), {in});
    if (kind < 21)
        return addWindow(in);
    if (kind < 22)
        return addTokenBlock(in);
    if (isQuantized_)
        return addInt8Layers(in);
    return kind < 23 ? addAttention(in) : addGate(in);
}

int RandomGraph::addConvolution(int in) {
    const int inputs = shapeOfValue(in)[1];
    const int groups = oneIn(4) ? inputs : inputs % 2 == 0 && oneIn(6) ? 2 : 1;
    const int outputs = groups > 1 || oneIn(2) ? inputs : drawChannels();
    const int result =
        add(product(convolution(inputs, outputs, oneOf<int>({1, 3}), oneIn(6) ? 2 : 1, groups, oneIn(2))), {in});
    if (groups == 1 && oneIn(6)) {
        const int between = isQuantized_ ? rounded(result) : oneIn(2) ? add(relu(), {result}) : result;
        return add(product(convolution(outputs, outputs, 3, pick(1, 2), outputs)), {between});
    }
    if (oneIn(3))
        return add(relu(), {result});
    return !isQuantized_ && oneIn(4) ? add(binary("mul"), {result, add(sigmoid(), {result})}) : result;
}

int RandomGraph::addPointwise(int in) {
    const int count = shapeOfValue(in)[1];
    std::vector layers{relu(), affine(-1.5, 0.25), pointwise({"Identity"}, [](double x) { return x; })};
    if (!isQuantized_)
        layers.insert(layers.end(), {relu(), sigmoid(), prelu(count), batchNorm(count), batchNorm(count)});
    return add(oneOf(layers), {in});
}

int RandomGraph::addJoin(int in) {
    if (oneIn(8)) {
        const int weights = add(constant(randomArray({1, shapeOfValue(in)[1], 1, 1}, Type::I8).toMat() / 128), {});
        return add({hasType("NaryEltwise") ? binarySpec("mul") : LayerSpec{"Scale"}, binary("mul").definition},
                   {in, weights});
    }
    std::vector<int> parts{in, partnerOf(in)};
    std::swap(parts[0], parts[pick(0, 1)]);
    if (!oneIn(3))
        return add(binary(oneOf<std::string>({"add", "add", "add", "mul", "max"}), oneIn(3)), parts);
    if (oneIn(3))
        parts.push_back(partnerOf(in));
    return add(concat(oneIn(4) ? pick(2, 3) : 1), parts);
}

int RandomGraph::addView(int in) {
    const int count = shapeOfValue(in)[1];
    const int first = pick(0, count / 2);
    return add(oneOf<DefinedLayer>({permute({0, 1, 3, 2}), asRow(), shuffle(count % 2 == 0 ? 2 : 1),
                                    channels(first, pick(first + 1, count)), channels(count / 2, count)}),
               {in});
}

int RandomGraph::addWindow(int in) {
    std::vector layers{pooling(true), padding(), doubledSize()};
    if (!isQuantized_)
        layers.insert(layers.end(), {pooling(false), softmax(pick(1, 3))});
    return add(oneOf(layers), {in});
}

/// As in ConvNeXt and in transformers.
int RandomGraph::addTokenBlock(int in) {
    const int count = shapeOfValue(in)[1];
    int tokens = add(permute({0, 2, 3, 1}), {in});
    if (!isQuantized_ && hasType("LayerNormalization") && oneIn(2)) {
        if (oneIn(2))
            tokens = add(binary("add"), {tokens, add(permute({0, 2, 3, 1}), {partnerOf(in)})});
        const int scale = add(constant(randomMat({count, 1})), {});
        tokens = add(layerNorm(), {tokens, scale, add(constant(randomMat({count, 1})), {})});
    }
    int result = add(product(dense(count, count)), {tokens});
    if (!isQuantized_ && oneIn(3)) {
        const int keys = add(permute({0, 1, 3, 2}), {add(dense(count, count), {tokens})});
        const int scores = add(affine(0.125, 0), {add(matMul(), {result, keys})});
        result = add(matMul(), {add(softmax(3), {scores}), tokens});
    }
    return add(permute({0, 3, 1, 2}), {result});
}

int RandomGraph::addAttention(int in) {
    const int keys = add(permute({0, 1, 3, 2}), {partnerOf(in)});
    int scores = add(matMul(), {in, keys});
    scores = add(affine(0.125, 0), {scores});
    scores = add(softmax(3), {scores});
    return add(matMul(), {scores, partnerOf(in)});
}

/// Squeeze and excite.
int RandomGraph::addGate(int in) {
    const int count = shapeOfValue(in)[1];
    int mixed = add(convolution(count, count, 1), {add(globalAverage(), {in})});
    if (!oneIn(4))
        mixed = add(convolution(count, count, 1), {add(relu(), {mixed})});
    return add(channelGate(), {in, add(sigmoid(), {mixed})});
}

int RandomGraph::addInt8Layers(int in) {
    const int inZeroPoint = pick(-20, 20);
    const int outZeroPoint = pick(-20, 20);
    int steps = add(quantize(quantizationStep, inZeroPoint), {in});
    steps =
        add(quantizedConvolution(shapeOfValue(in)[1], drawChannels(), oneOf<int>({1, 3}), inZeroPoint, outZeroPoint),
            {steps});
    if (oneIn(2))
        steps = add(int8Lookup(), {steps});
    return add(dequantize(quantizationStep, outZeroPoint), {steps});
}

} // namespace ocl4dnn::test
