#include "test/layers/catalogue.hpp"

#include <opencv2/core/ocl.hpp>
#include <opencv2/core/utils/logger.hpp>

namespace ocl4dnn::test {
namespace {

testing::AssertionResult failsWith(const LayerSpec& layer, const Shape& input, std::vector<std::string> parts) {
    NetSpec spec{{randomMat(input)}};
    spec.then(layer);
    parts.emplace_back("\"layer1\"");
    return throwsWith(
        [&] {
            cv::dnn::Net net = spec.build();
            spec.run(net);
        },
        parts);
}

/// Changes one number of a parameter, of a blob's shape or of an input's shape.
void damage(LayerCase& problem) {
    const auto nudged = [](int value) { return std::max(1, value + oneOf<int>({-2, -1, 1, 2, value})); };
    Params& params = problem.layer.params;
    const int what = pick(0, 3);
    if (what < 2 && !params.empty()) {
        cv::dnn::DictValue& value = params[pick(0, static_cast<int>(params.size()) - 1)].value;
        std::vector<int> numbers;
        for (int i = 0; value.isInt() && i < value.size(); ++i)
            numbers.push_back(value.get<int>(i));
        if (!numbers.empty()) {
            int& number = numbers[pick(0, static_cast<int>(numbers.size()) - 1)];
            number = nudged(number);
            value = ints(numbers);
        }
    } else if (what == 2 && !problem.layer.blobs.empty()) {
        cv::Mat& blob = problem.layer.blobs[pick(0, static_cast<int>(problem.layer.blobs.size()) - 1)];
        Shape shape = shapeOf(blob);
        int& size = shape[pick(0, blob.dims - 1)];
        size = nudged(size);
        blob = randomMat(shape, 0.5, 1);
    } else {
        Shape& shape = problem.inputs[pick(0, static_cast<int>(problem.inputs.size()) - 1)];
        int& size = shape[pick(0, static_cast<int>(shape.size()) - 1)];
        size = nudged(size);
    }
}

/// The first output, or nothing if the run throws.
cv::Mat outcome(const std::function<std::vector<cv::Mat>()>& run) {
    try {
        return run().at(0);
    } catch (const cv::Exception&) {
        return {};
    }
}

/// OpenCV's Gemm takes only the first value of such a bias.
bool hasVectorBiasAsRow(const LayerCase& problem) {
    const cv::dnn::LayerParams params = problem.layer.layerParams("");
    if (params.type != "Gemm" || params.get<double>("real_ndims_C", 0) != 1)
        return false;
    const Shape bias = params.blobs.empty() ? problem.inputs.back() : shapeOf(params.blobs.back());
    return bias.front() == 1 && bias.back() > 1;
}

bool hasIndexOutOfRange(const LayerCase& problem, const NetSpec& spec) {
    if (problem.layer.type.rfind("Gather", 0) != 0)
        return false;
    const int axis = problem.layer.layerParams("").get<int>("axis");
    return cv::norm(spec.inputs[1], cv::NORM_INF) >= problem.inputs[0].at(axis);
}

} // namespace

class BadInput : public testing::Test {
protected:
    void SetUp() override { level_ = cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT); }
    void TearDown() override { cv::utils::logging::setLogLevel(level_); }

private:
    cv::utils::logging::LogLevel level_{};
};

TEST_F(BadInput, ErrorsNameTheLayerAndBothValues) {
    const Shape image{1, 6, 5, 5};
    EXPECT_TRUE(failsWith(convolutionSpec(4, 8, 3), image, {"[1,6,5,5]", "[8,4,3,3]"}));
    EXPECT_TRUE(failsWith(convolutionSpec(6, 8, 3, {{"kernel_size", 2}}), image, {"kernel_size=2", "[8,6,3,3]"}));
    EXPECT_TRUE(failsWith({"InnerProduct", {{"num_output", 4}, {"bias_term", false}}, {randomMat({4, 149})}}, image,
                          {"is 150", "is 149"}));
    EXPECT_TRUE(failsWith({"InnerProduct", {{"num_output", 4}}, {randomMat({4, 150}), randomMat({1, 3})}}, image,
                          {"num_output=4", "[1,3]"}));
    EXPECT_TRUE(failsWith(batchNormSpec(5), image, {"is 5", "is 6"}));
    EXPECT_TRUE(failsWith({"ChannelsPReLU", {}, {randomMat({1, 7})}}, image, {"is 7", "is 6"}));
}

TEST_F(BadInput, ATensorPastTheIndexRangeIsRefusedBeforeItIsAllocated) {
    const LayerSpec huge{"Resize", {{"interpolation", "nearest"}, {"height", 50000}, {"width", 50000}}};
    EXPECT_TRUE(failsWith(huge, {1, 1, 2, 2}, {"[1,1,50000,50000]", std::to_string(maxElements)}));
}

// Run with POCL_MEMORY_LIMIT=1, which makes the limit small.
TEST_F(BadInput, ATensorPastTheLargestAllocationIsRefused) {
    const size_t limit = cv::ocl::Device::getDefault().maxMemAllocSize();
    if (limit > size_t{1} << 30)
        GTEST_SKIP() << "the device's largest allocation is too large to reach";
    const LayerSpec large{
        "Resize", {{"interpolation", "nearest"}, {"height", 1024}, {"width", static_cast<int>(limit / 4096) + 1}}};
    EXPECT_TRUE(failsWith(large, {1, 1, 2, 2}, {"largest allocation of " + std::to_string(limit)}));
}

TEST_F(BadInput, DamagedLayersThrowOrAreRight) {
    int refused = 0;
    const int trials = settingOr("OCL4DNN_TEST_FUZZ", 300);
    for (int trial = 0; trial < trials; ++trial) {
        seedRandom(trial);
        LayerCase problem = oneOf(layerCatalogue());
        damage(problem);
        const NetSpec spec = problem.net();
        SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << problem.layer.type << " of "
                                        << toString(problem.inputs[0]) << '\n'
                                        << problem.layer.layerParams(""));
        // Strict, because OpenCV's own code does not survive every such layer.
        const ScopedOption strict("strict", "1");
        const cv::Mat output = outcome([&] {
            cv::dnn::Net net = spec.build();
            return spec.run(net, problem.outputLayers());
        });
        refused += output.empty() ? 1 : 0;
        // OpenCV's Tile is wrong after an axis that it does not repeat.
        if (output.empty() || problem.layer.type == "Tile" || hasVectorBiasAsRow(problem))
            continue;
        // OpenCV would read past the data, where the device gives NaN.
        const bool gathersOutside = hasIndexOutOfRange(problem, spec);
        EXPECT_TRUE(!gathersOutside || !cv::checkRange(output));
        if (gathersOutside)
            continue;
        if (const cv::Mat expected = outcome([&] { return spec.reference(problem.outputLayers()); });
            !expected.empty()) {
            EXPECT_TRUE(isClose(output, expected, 1e-4));
        }
    }
    EXPECT_GT(refused, trials / 10);
    EXPECT_LT(refused, trials - trials / 10);
}

} // namespace ocl4dnn::test
