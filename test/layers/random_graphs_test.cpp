// Seeded random graphs against OpenCV's unfused CPU layers.
// OCL4DNN_TEST_GRAPHS sets their number, and OCL4DNN_TEST_FIRST_GRAPH repeats one that failed.
#include "test/layers/catalogue.hpp"
#include "test/support/functions.hpp"

#include <chrono>

namespace ocl4dnn::test {
namespace {

class GraphMaker {
public:
    GraphMaker() {
        const Shape shape{pick(1, 2), 2 * pick(1, 4), pick(3, 8), pick(3, 8)};
        spec.inputs.push_back(randomMat(shape));
        values_.push_back({0, shape});
        for (int step = pick(3, 12); step > 0; --step)
            grow();
        // The last layer, every dead end, and now and then something between.
        for (const Value& value : values_) {
            const auto reads = [&](const auto& layer) {
                return std::any_of(layer.second.begin(), layer.second.end(),
                                   [&](Pin pin) { return pin.layer == value.layer; });
            };
            if (value.layer != 0 && (std::none_of(spec.layers.begin(), spec.layers.end(), reads) || pick(0, 9) == 0))
                wanted.push_back(value.layer);
        }
    }

    std::string describe() const {
        std::string text = toString(shapeOf(spec.inputs[0]));
        int id = 0;
        for (const auto& [layer, from] : spec.layers) {
            Shape sources(from.size());
            std::transform(from.begin(), from.end(), sources.begin(), [](Pin pin) { return pin.layer; });
            text += ' ' + std::to_string(++id) + ':' + layer.type + toString(sources);
        }
        return text + " read " + toString(wanted);
    }

    NetSpec spec;
    std::vector<int> wanted;

private:
    struct Value {
        int layer;
        Shape shape;
    };

    /// Mostly the newest, so that chains form.
    Value source() const { return pick(0, 2) > 0 ? values_.back() : oneOf(values_); }

    Value partnerOf(const Value& value) {
        std::vector<Value> alike;
        std::copy_if(values_.begin(), values_.end(), std::back_inserter(alike),
                     [&](const Value& v) { return v.shape == value.shape; });
        return pick(0, 5) > 0 ? oneOf(alike)
                              : Value{spec.add({"Const", {}, {randomMat(value.shape)}}, {}), value.shape};
    }

    void add(const LayerSpec& layer, const std::vector<Pin>& from, const Shape& shape) {
        values_.push_back({spec.add(layer, from), shape});
    }

    void grow() {
        const Value in = source();
        const int kind = pick(0, 19);
        if (kind < 5)
            addConvolution(in);
        else if (kind < 10)
            addPointwise(in);
        else if (kind < 14)
            addJoin(in);
        else if (kind < 17)
            addRearrangement(in);
        else if (kind < 18)
            add({pick(0, 1) == 0 ? "Foreign" : "ForeignInPlace"}, {in.layer}, in.shape);
        else if (kind < 19)
            addFromCatalogue(in);
        else
            addQuantized(in);
    }

    void addConvolution(Value in) {
        const int channels = in.shape[1];
        const int groups = pick(0, 3) == 0 ? channels : 1;
        in.shape[1] = groups > 1 || pick(0, 2) > 0 ? channels : 2 * pick(1, 4);
        add(convolutionSpec(channels / groups, in.shape[1], oneOf<int>({1, 3}), {{"group", groups}}, pick(0, 1) == 1),
            {in.layer}, in.shape);
        if (pick(0, 2) == 0) {
            const int product = values_.back().layer;
            add(binarySpec("mul"), {product, spec.then({"Sigmoid"})}, in.shape);
        }
    }

    void addPointwise(const Value& in) {
        const int channels = in.shape[1];
        const LayerSpec layer = oneOf<LayerSpec>({{"ReLU", {{"negative_slope", 0.2}}},
                                                  {"ReLU", {{"negative_slope", 0.3}}},
                                                  {"ReLU6", {{"min_value", -0.7}}},
                                                  {"TanH"},
                                                  {"Sigmoid"},
                                                  {"Identity"},
                                                  {"ChannelsPReLU", {}, {randomMat({1, channels})}},
                                                  {"Power", {{"scale", -1.5}, {"shift", 0.25}}},
                                                  batchNormSpec(channels)});
        add(layer, {in.layer}, in.shape);
    }

    void addJoin(Value in) {
        std::vector<Pin> pins{in.layer, partnerOf(in).layer};
        std::swap(pins[0], pins[pick(0, 1)]);
        const LayerSpec layer = oneOf<LayerSpec>({binarySpec("add"),
                                                  binarySpec("add"),
                                                  binarySpec("mul"),
                                                  {"Eltwise"},
                                                  {"Eltwise", {{"operation", "max"}}},
                                                  {"Concat"}});
        in.shape[1] *= layer.type == "Concat" ? 2 : 1;
        add(layer, pins, in.shape);
    }

    void addRearrangement(const Value& in) {
        const Shape& s = in.shape;
        const Shape turned{s[0], s[1], s[3], s[2]};
        const auto [layer, shape] = oneOf<std::pair<LayerSpec, Shape>>({
            {{"Permute", {{"order", ints({0, 1, 3, 2})}}}, turned},
            {{"Reshape", {{"dim", ints(turned)}}}, turned},
            {{"ShuffleChannel", {{"group", 2}}}, s},
            {{"Softmax", {{"axis", pick(1, 3)}}}, s},
            {{"Pooling", {{"pool", "ave"}, {"kernel_size", 3}, {"pad", 1}}}, s},
            {{"Slice", {{"begin", ints({0, 0, s[2] > 3 ? 1 : 0})}, {"end", ints({s[0], s[1], s[2]})}}},
             {s[0], s[1], std::max(s[2] - 1, 3), s[3]}},
            {{"Padding", {{"paddings", ints({0, 0, 0, 0, 1, 0})}}}, {s[0], s[1], s[2] + 1, s[3]}},
        });
        add(layer, {in.layer}, shape);
    }

    /// Any other layer, on inputs of its own. Its output is scaled into a value of the graph.
    void addFromCatalogue(const Value& in) {
        LayerCase problem = oneOf(layerCatalogue());
        if (const UnaryFunction function = oneOf(unaryFunctions()); pick(0, 3) == 0 && hasType(function.type))
            problem = {{function.type}, {in.shape}, 1, std::max(function.least, -5.0), std::min(function.most, 5.0)};
        std::vector<Pin> pins;
        for (const cv::Mat& input : problem.net().inputs) {
            pins.emplace_back(0, static_cast<int>(spec.inputs.size()));
            spec.inputs.push_back(input);
        }
        const int layer = spec.add(problem.layer, pins);
        for (int port = 1; port < problem.outputs; ++port)
            wanted.push_back(spec.add({"Identity"}, {{layer, port}}));
        const int row = spec.add({"Reshape", {{"dim", ints({1, 1, 1, -1})}}}, {layer});
        spec.add({"Resize", {{"interpolation", "nearest"}, {"height", 1}, {"width", elementCount(in.shape)}}}, {row});
        spec.then({"Softsign"});
        add(binarySpec("add"), {in.layer, spec.then({"Reshape", {{"dim", ints(in.shape)}}})}, in.shape);
    }

    /// From an input of its own: a computed one could fall on the other side of a step.
    void addQuantized(const Value& in) {
        const Params scale{{"scales", 1.0 / 64}, {"zeropoints", 2}, {"input_scale", 1.0}, {"input_zeropoint", 0}};
        spec.inputs.push_back(randomArray(in.shape, Type::I8).toMat() / 64);
        spec.add({"Quantize", scale, {}, CV_8S}, {{0, static_cast<int>(spec.inputs.size()) - 1}});
        spec.then({"SigmoidInt8", scale, {randomArray({1, 256}, Type::I8).toMat(Type::I8)}, CV_8S});
        if (pick(0, 1) == 0)
            spec.then({"PoolingInt8",
                       {{"pool", "max"}, {"kernel_size", 3}, {"pad", 1}, {"zeropoints", 2}, {"scales", 1.0}},
                       {},
                       CV_8S});
        add(binarySpec("add"), {spec.then({"Dequantize", scale}), in.layer}, in.shape);
    }

    std::vector<Value> values_;
};

/// Against the size of usual values too, since a random graph may cancel to nearly nothing.
testing::AssertionResult agrees(const cv::Mat& actual, const cv::Mat& expected) {
    const double scale = std::max(cv::norm(expected), 0.1 * std::sqrt(expected.total()));
    if (actual.total() == expected.total() && cv::norm(actual.reshape(1, shapeOf(expected)), expected) <= 2e-5 * scale)
        return testing::AssertionSuccess();
    return isClose(actual, expected, 0);
}

} // namespace

TEST(RandomGraphs, FusedAndUnfusedMatchTheCpu) {
    const int first = settingOr("OCL4DNN_TEST_FIRST_GRAPH", 0);
    const int count = settingOr("OCL4DNN_TEST_GRAPHS", 0);
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(settingOr("OCL4DNN_TEST_GRAPH_SECONDS", 60));
    int seed = first;
    int fusedLayers = 0;
    for (; count > 0 ? seed < first + count : std::chrono::steady_clock::now() < deadline; ++seed) {
        seedRandom(seed);
        const GraphMaker graph;
        SCOPED_TRACE("graph " + std::to_string(seed) + ": " + graph.describe());
        const std::vector<cv::Mat> expected = graph.spec.reference(graph.wanted);
        cv::dnn::Net net = graph.spec.build();
        for (const bool fusion : {true, true, false}) {
            net.enableFusion(fusion);
            std::vector<cv::Mat> outputs;
            ASSERT_NO_THROW(outputs = graph.spec.run(net, graph.wanted));
            for (size_t i = 0; i < expected.size(); ++i)
                ASSERT_TRUE(agrees(outputs[i], expected[i])) << "output " << i << ", fusion " << fusion;
            for (const LayerReport& layer : report(net)) {
                ASSERT_NE(layer.place, Place::Host) << layer.name << ": " << layer.reason;
                fusedLayers += layer.place == Place::Fused ? 1 : 0;
            }
        }
    }
    std::cout << "  " << seed - first << " graphs agree\n";
    EXPECT_TRUE(fusedLayers > 0 || seed - first < 10);
}

} // namespace ocl4dnn::test
