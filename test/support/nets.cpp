#include "test/support/nets.hpp"

#include "test/support/spy.hpp"

#include <opencv2/core/ocl.hpp>

namespace ocl4dnn::test {

cv::dnn::DictValue ints(const std::vector<int>& values) {
    return cv::dnn::DictValue::arrayInt(values.data(), static_cast<int>(values.size()));
}

cv::dnn::DictValue reals(const std::vector<double>& values) {
    return cv::dnn::DictValue::arrayReal(values.data(), static_cast<int>(values.size()));
}

cv::dnn::LayerParams LayerSpec::layerParams(const std::string& name) const {
    cv::dnn::LayerParams result;
    result.name = name;
    result.type = type;
    for (const auto& [key, value] : params)
        result.set(key, value);
    // Some of OpenCV's layers fold others into their blobs.
    for (const cv::Mat& blob : blobs)
        result.blobs.push_back(blob.clone());
    return result;
}

LayerSpec convolutionSpec(int inputs, int outputs, int size, Params more, bool bias) {
    const double range = 1.7 / std::sqrt(inputs * size * size);
    more.insert(more.begin(), {{"kernel_size", size}, {"pad", size / 2}, {"num_output", outputs}, {"bias_term", bias}});
    LayerSpec spec{"Convolution", more, {randomMat({outputs, inputs, size, size}, -range, range)}};
    if (bias)
        spec.blobs.push_back(randomMat({1, outputs}));
    return spec;
}

LayerSpec batchNormSpec(int channels) {
    const Shape row{1, channels};
    return {"BatchNorm",
            {{"has_weight", true}, {"has_bias", true}},
            {randomMat(row), randomMat(row, 0.5, 2), randomMat(row), randomMat(row)}};
}

LayerSpec binarySpec(const std::string& operation) {
    if (hasType("NaryEltwise"))
        return {"NaryEltwise", {{"operation", operation}}};
    return {"Eltwise", {{"operation", operation == "add" ? "sum" : operation == "mul" ? "prod" : "max"}}};
}

std::string layerName(int id) {
    return "layer" + std::to_string(id);
}

int NetSpec::add(const LayerSpec& layer, const std::vector<Pin>& from) {
    layers.emplace_back(layer, from);
    return static_cast<int>(layers.size());
}

cv::dnn::Net NetSpec::build(int target, Layers kind) const {
    cv::dnn::Net net;
    std::vector<cv::String> names;
    names.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
        names.push_back(std::to_string(i));
    net.setInputsNames(names);
    int id = 0;
    for (const auto& [layer, from] : layers) {
        cv::dnn::LayerParams params = layer.layerParams(layerName(++id));
        net.addLayer(params.name, params.type, layer.depth, params);
        for (size_t i = 0; i < from.size(); ++i)
            net.connect(from[i].layer, from[i].port, id, static_cast<int>(i));
    }
    if (kind == Layers::OpenCVs) {
        unregisterLayers();
        const std::shared_ptr<void> restore(nullptr, [](void*) { registerLayers(); });
        // Net makes its layers when it first needs them.
        for (; id > 0; --id)
            net.getLayer(id);
    }
    net.setPreferableBackend(cv::dnn::DNN_BACKEND_OPENCV);
    net.setPreferableTarget(target);
    return net;
}

std::vector<cv::Mat> NetSpec::run(cv::dnn::Net& net, std::vector<int> wanted) const {
    if (wanted.empty())
        wanted.push_back(static_cast<int>(layers.size()));
    for (size_t i = 0; i < inputs.size(); ++i)
        net.setInput(inputs[i], std::to_string(i));
    std::vector<cv::String> names(wanted.size());
    std::transform(wanted.begin(), wanted.end(), names.begin(), layerName);
    std::vector<std::vector<cv::Mat>> byLayer;
    net.forward(byLayer, names);
    std::vector<cv::Mat> outputs;
    for (const std::vector<cv::Mat>& ofLayer : byLayer)
        for (const cv::Mat& output : ofLayer)
            outputs.push_back(output.clone());
    return outputs;
}

std::vector<cv::Mat> NetSpec::reference(const std::vector<int>& wanted) const {
    cv::dnn::Net net = build(DNN_TARGET_CPU, Layers::OpenCVs);
    net.enableFusion(false);
#if OCL4DNN_OPENCV_SINCE(7)
    net.enableWinograd(false);
#endif
    return run(net, wanted);
}

bool hasType(const std::string& type) {
    return cv::dnn::LayerFactory::isLayerRegistered(type);
}

bool keepsFp16() {
    return cv::ocl::Device::getDefault().isExtensionSupported("cl_khr_fp16");
}

std::vector<int> openCLTargets() {
    return keepsFp16() ? std::vector<int>{DNN_TARGET_OPENCL, DNN_TARGET_OPENCL_FP16}
                       : std::vector<int>{DNN_TARGET_OPENCL};
}

testing::AssertionResult ranOnDevice(const cv::dnn::Net& net, const std::vector<std::string>& exceptTypes) {
    bool ran = false;
    for (const LayerReport& layer : report(net)) {
        const bool excepted = std::find(exceptTypes.begin(), exceptTypes.end(), layer.type) != exceptTypes.end();
        if ((layer.place == Place::Host || layer.place == Place::Foreign) && !excepted)
            return testing::AssertionFailure()
                   << layer.name << " (" << layer.type << ") ran on the host: " << layer.reason;
        if (!layer.kernels.empty() && layer.place == Place::Constant)
            return testing::AssertionFailure() << layer.name << " launches kernels, but is reported as a constant";
        ran |= layer.place == Place::Device || layer.place == Place::Constant;
    }
    return ran ? testing::AssertionSuccess() : testing::AssertionFailure() << "no layer ran on the device";
}

int launchCount(const cv::dnn::Net& net) {
    size_t count = 0;
    for (const LayerReport& layer : report(net))
        count += layer.kernels.size();
    return static_cast<int>(count);
}

testing::AssertionResult reportsEveryLaunch(const Spy& spy, const cv::dnn::Net& net) {
    const int64_t launches = spy.calls[Spy::Launch];
    const bool mayJoin = Plan(Device::current(), currentSettings()).allowsConvoys();
    return testing::AssertionResult(mayJoin ? launches <= launchCount(net) : launches == launchCount(net))
           << launches << " launches for " << launchCount(net) << " kernels in the report";
}

int steadyLaunches(const NetSpec& spec, const std::vector<int>& wanted) {
    cv::dnn::Net net = spec.build();
    spec.run(net, wanted);
    spec.run(net, wanted);
    Spy* spy = Spy::find();
    if (spy == nullptr) {
        ADD_FAILURE() << "OPENCL_LAYERS does not name the spy";
        return INT_MAX;
    }
    spy->resetCounts();
    spec.run(net, wanted);
    const auto launches = static_cast<int>(spy->calls[Spy::Launch] + spy->calls[Spy::Copy]);
    EXPECT_TRUE(reportsEveryLaunch(*spy, net));
    return launches;
}

void expectMatchesCpu(const NetSpec& spec, const std::vector<int>& wanted, double tolerance) {
    const std::vector<cv::Mat> expected = spec.reference(wanted);
    for (const int target : openCLTargets()) {
        const bool halves = target == DNN_TARGET_OPENCL_FP16;
        SCOPED_TRACE(halves ? "FP16" : "FP32");
        cv::dnn::Net net = spec.build(target);
        for (int run = 0; run < 2; ++run) {
            const std::vector<cv::Mat> outputs = spec.run(net, wanted);
            ASSERT_EQ(outputs.size(), expected.size());
            for (size_t i = 0; i < outputs.size(); ++i)
                EXPECT_TRUE(isClose(outputs[i], expected[i], halves ? 1e-2 : tolerance)) << "output " << i;
        }
        EXPECT_EQ(net.getLayer(1)->preferableTarget, target);
        EXPECT_TRUE(ranOnDevice(net, usersLayerTypes()));
    }
}

ScopedOption::ScopedOption(std::string name, const std::string& value)
    : name_(std::move(name)), previous_(option(name_)) {
    setOption(name_, value);
}

ScopedOption::~ScopedOption() {
    setOption(name_, previous_);
}

std::string sourceFile(const std::string& path) {
    const char* root = std::getenv("OCL4DNN_TEST_SOURCE");
    return std::string(root != nullptr ? root : OCL4DNN_SOURCE_DIR) + '/' + path;
}

NetSpec residualStack(size_t layers) {
    NetSpec spec{{randomMat({1, 4, 3, 3})}};
    for (int stream = 0; spec.layers.size() < layers; stream = spec.then({"ReLU"}))
        spec.add({"Eltwise", {{"coeff", reals({0.125, 0.5})}}}, {spec.add(convolutionSpec(4, 4, 1), {stream}), stream});
    return spec;
}

} // namespace ocl4dnn::test
