#include "test/layers/catalogue.hpp"
#include "test/support/functions.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

/// Runs a layer on its own, as OpenCV's perf tests and importers do, with blobs of any type.
cv::Mat forwardAlone(cv::dnn::Layer& layer, const std::vector<cv::Mat>& inputs, const Shape& outShape) {
    std::vector<cv::UMat> deviceInputs(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
        inputs[i].copyTo(deviceInputs[i]);
    std::vector<cv::UMat> outputs{cv::UMat(static_cast<int>(outShape.size()), outShape.data(), inputs[0].type())};
    std::vector<cv::UMat> internals;
    layer.preferableTarget = DNN_TARGET_OPENCL;
    const ScopedOption strict("strict", "1");
    layer.forward(deviceInputs, outputs, internals);
    return outputs[0].getMat(cv::ACCESS_READ).clone();
}

struct NaryOperation {
    const char* name;
    size_t inputs;
    std::function<double(const std::vector<double>& x, bool integer)> value;
};

std::vector<NaryOperation> naryOperations() {
    using X = const std::vector<double>&;
    const auto bits = [](double x) { return static_cast<int>(x); };
    const auto divided = [](double a, double b, bool integer) { return integer ? std::trunc(a / b) : a / b; };
    return {
        {"add", 2, [](X x, bool) { return x[0] + x[1]; }},
        {"sub", 2, [](X x, bool) { return x[0] - x[1]; }},
        {"mul", 2, [](X x, bool) { return x[0] * x[1]; }},
        {"div", 2, [=](X x, bool integer) { return divided(x[0], x[1], integer); }},
        {"pow", 2, [](X x, bool) { return std::pow(x[0], x[1]); }},
        {"mod", 2, [](X x, bool) { return x[0] - x[1] * std::floor(x[0] / x[1]); }},
        {"fmod", 2, [](X x, bool) { return std::fmod(x[0], x[1]); }},
        {"equal", 2, [](X x, bool) { return x[0] == x[1]; }},
        {"greater", 2, [](X x, bool) { return x[0] > x[1]; }},
        {"greaterorequal", 2, [](X x, bool) { return x[0] >= x[1]; }},
        {"less", 2, [](X x, bool) { return x[0] < x[1]; }},
        {"lessorequal", 2, [](X x, bool) { return x[0] <= x[1]; }},
        {"and", 2, [=](X x, bool) { return bits(x[0]) & bits(x[1]); }},
        {"or", 2, [=](X x, bool) { return bits(x[0]) | bits(x[1]); }},
        {"xor", 2, [=](X x, bool) { return bits(x[0]) ^ bits(x[1]); }},
        {"bitshift", 2, [](X x, bool) { return x[0] * std::exp2(x[1]); }},
        {"where", 3, [](X x, bool) { return x[0] != 0 ? x[1] : x[2]; }},
        {"sum", 3, [](X x, bool) { return x[0] + x[1] + x[2]; }},
        {"mean", 3, [=](X x, bool integer) { return divided(x[0] + x[1] + x[2], 3, integer); }},
        {"max", 3,
         [](X x, bool) {
             return std::max({x[0], x[1], x[2]});
         }},
        {"min", 3,
         [](X x, bool) {
             return std::min({x[0], x[1], x[2]});
         }},
    };
}

} // namespace

class Catalogue : public testing::TestWithParam<size_t> {};

TEST_P(Catalogue, LayersMatchTheCpuOnTheDevice) {
    const std::vector<LayerCase> cases = layerCatalogue();
    for (size_t i = GetParam(); i < cases.size(); i += 4) {
        SCOPED_TRACE("case " + std::to_string(i) + ", " + cases[i].layer.type);
        expectMatchesCpu(cases[i].net(), cases[i].outputLayers());
    }
}

INSTANTIATE_TEST_SUITE_P(Quarters, Catalogue, testing::Range<size_t>(0, 4));

TEST(Layers, TheCpuTargetGivesOpenCVsBits) {
    // OpenCV's Scatter adds in the order in which its threads arrive.
    const int threads = cv::getNumThreads();
    cv::setNumThreads(1);
    for (const LayerCase& problem : layerCatalogue()) {
        const NetSpec spec = problem.net();
        cv::dnn::Net with = spec.build(DNN_TARGET_CPU);
        cv::dnn::Net without = spec.build(DNN_TARGET_CPU, Layers::OpenCVs);
        EXPECT_TRUE(isClose(spec.run(with)[0], spec.run(without)[0], 0)) << problem.layer.type;
        EXPECT_EQ(report(with)[0].place, Place::Host) << problem.layer.type << " is not wrapped";
    }
    cv::setNumThreads(threads);
}

TEST(Layers, EveryActivationMatchesItsDefinition) {
    for (const UnaryFunction& function : unaryFunctions()) {
        if (!hasType(function.type))
            continue;
        SCOPED_TRACE(function.type);
        Array values = randomArray({2, 3, 5, 4}, Type::F16, function.least, function.most);
        values.values[7] = NAN;
        NetSpec spec{{values.toMat()}};
        spec.then({function.type});
        const Array expected = Array::generate(values.shape, [&](const Shape& i) { return function.value(values(i)); });
        for (const int target : openCLTargets()) {
            cv::dnn::Net net = spec.build(target);
            EXPECT_TRUE(isClose(Array(spec.run(net)[0]), expected,
                                target == DNN_TARGET_OPENCL ? fp32Tolerance : fp16Tolerance));
            EXPECT_TRUE(ranOnDevice(net));
        }
    }
}

TEST(Layers, InfinitiesPassAsOnnxSpecifies) {
    const Array values = Array(cv::Mat_<float>({1, 4}, {-INFINITY, INFINITY, NAN, -1})).reshaped({1, 1, 1, 4});
    const auto check = [&](const LayerSpec& layer, const std::vector<double>& expected) {
        NetSpec spec{{values.toMat()}};
        spec.then(layer);
        spec.then({"Identity"});
        cv::dnn::Net net = spec.build();
        EXPECT_TRUE(isClose(Array(spec.run(net)[0]), Array(cv::Mat(expected)), fp32Tolerance)) << layer.type;
    };
    check({"ReLU"}, {0, INFINITY, NAN, 0});
    check({"ReLU6"}, {0, 6, NAN, 0});
    check({"Sigmoid"}, {0, 1, NAN, 1 / (1 + M_E)});
    check({"Pooling", {{"pool", "max"}, {"kernel_size", ints({1, 2})}, {"stride", 2}}}, {INFINITY, NAN});
    check({"Softmax", {{"axis", 3}}}, {NAN, NAN, NAN, NAN});
}

// Report 24954: one layer object, whose element type changes between calls.
TEST(Layers, EveryNaryOperationOnEveryTypeInTurn) {
    if (!hasType("NaryEltwise"))
        GTEST_SKIP() << "this OpenCV has no NaryEltwise";
    for (const NaryOperation& operation : naryOperations()) {
        cv::dnn::LayerParams params = LayerSpec{"NaryEltwise", {{"operation", operation.name}}}.layerParams("nary");
        const cv::Ptr<cv::dnn::Layer> layer = cv::dnn::LayerFactory::createLayerInstance(params.type, params);
        for (const Type type : {Type::U8, Type::I32, Type::F32, Type::F16}) {
            std::vector<Array> operands{randomArray({2, 3, 4, 5}, Type::I32, type == Type::U8 ? 0 : -6, 6),
                                        randomArray({1, 3, 1, 5}, Type::I32, 1, 3),
                                        randomArray({4, 1}, Type::I32, 0, 9)};
            operands.resize(operation.inputs);
            std::vector<cv::Mat> inputs(operands.size());
            std::transform(operands.begin(), operands.end(), inputs.begin(),
                           [&](const Array& a) { return a.toMat(type); });
            const Array expected = Array::generate(operands[0].shape, [&](const Shape& i) {
                std::vector<double> x(operands.size());
                std::transform(operands.begin(), operands.end(), x.begin(), [&](const Array& a) { return a(i); });
                const double value = operation.value(x, !isFloat(type));
                return type == Type::U8 ? static_cast<int>(value) & 255 : value;
            });
            EXPECT_TRUE(isClose(Array(forwardAlone(*layer, inputs, expected.shape)), expected, toleranceFor(type)))
                << operation.name << " on " << nameOf(type);
        }
    }
}

TEST(Layers, RightWhereOpenCVsCpuCodeIsWrong) {
    const ConvolutionCase dilated{{1, 3, 9, 9}, 4, 1, {{1, 3, 3}, {1, 1, 1}, {1, 2, 2}, {0, 2, 2}}, {0, 2, 2}};
    const LayerSpec same = convolutionSpec(3, 4, 3, {{"dilation", 2}, {"pad_mode", "SAME"}}, false);
    NetSpec spec{{randomMat(dilated.in)}};
    spec.then(same);
    cv::dnn::Net net = spec.build();
    EXPECT_TRUE(
        isClose(Array(spec.run(net)[0]), dilated.sums(Array(spec.inputs[0]), Array(same.blobs[0])), fp32Tolerance));
    if (!hasType("MatMul"))
        return;
    const cv::Mat weights = randomMat({1, 3, 7, 4});
    spec = {{randomMat({2, 3, 5, 7})}};
    spec.then({"MatMul", {}, {weights}});
    net = spec.build();
    EXPECT_TRUE(
        isClose(Array(spec.run(net)[0]), referenceMatMul(Array(spec.inputs[0]), Array(weights)), fp32Tolerance));
}

TEST(Layers, IndicesPastWhatHalvesHoldStayExact) {
    // Distinct integers, so that halves hold them and no maximum is tied.
    const Array values = Array::generate({1, 1, 64, 62}, [](const Shape& i) { return (i[2] * 7 + i[3] * 13) % 1999; });
    NetSpec spec{{values.toMat()}};
    const int pool = spec.then({"Pooling", {{"pool", "max"}, {"kernel_size", 2}, {"stride", 2}}});
    const Params window{{"pool_k_w", 2},   {"pool_k_h", 2},      {"pool_pad_w", 0},
                        {"pool_pad_h", 0}, {"pool_stride_w", 2}, {"pool_stride_h", 2}};
    std::vector<int> wanted{spec.add({"MaxUnpool", window}, {pool, {pool, 1}})};
    const int row = spec.add({"Flatten"}, {0});
    wanted.push_back(spec.then({"Arg", {{"op", "min"}, {"axis", 1}, {"select_last_index", 1}}}));
    if (hasType("Gather")) {
        const int indices = spec.add({"Const", {}, {cv::Mat_<float>({1, 3}, {3001, 2049, 5})}}, {});
        wanted.push_back(spec.add({"Gather", {{"axis", 1}}}, {row, indices}));
    }
    const std::vector<cv::Mat> expected = spec.reference(wanted);
    for (const int target : openCLTargets()) {
        for (const bool fusion : {true, false}) {
            cv::dnn::Net net = spec.build(target);
            net.enableFusion(fusion);
            const std::vector<cv::Mat> outputs = spec.run(net, wanted);
            for (size_t i = 0; i < expected.size(); ++i)
                EXPECT_TRUE(isClose(outputs[i], expected[i], 0)) << "output " << i;
            EXPECT_TRUE(ranOnDevice(net));
        }
    }
}

} // namespace ocl4dnn::test
