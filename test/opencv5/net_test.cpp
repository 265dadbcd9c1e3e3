// What a net of OpenCV 5 does around its forwards.
#include "plugin/onnx/writer.hpp"
#include "test/plugin/example.hpp"
#include "test/support/harness.hpp"
#include "test/support/spy.hpp"

#include <set>
#include <thread>

namespace ocl4dnn::test {
namespace {

/// x to a convolution "sums", its ReLU "positive", and those as rows "y", whose shape is computed.
onnx::Writer convolutionToRows() {
    onnx::Writer model;
    model.input("x").constant("w", randomMat({8, 3, 3, 3})).constant("b", randomMat({8}));
    model.node("Conv", {"x", "w", "b"}, {"sums"}, {{"pads", {1, 1, 1, 1}}}).node("Relu", {"sums"}, {"positive"});
    model.node("Shape", {"positive"}, {"batch"}, {{"end", {1}}}).integers("rest", {-1});
    model.node("Concat", {"batch", "rest"}, {"shape"}, {{"axis", {0}}});
    return model.node("Reshape", {"positive", "shape"}, {"y"}).output("y");
}

cv::dnn::Net withOpenCVsLayers(const onnx::Writer& model) {
    unregisterLayers();
    cv::dnn::Net net = model.load(DNN_TARGET_CPU);
    registerLayers();
    return net;
}

cv::Mat resultOf(cv::dnn::Net& net, const cv::Mat& x, const std::string& name = "") {
    net.setInput(x, "x");
    return net.forward(name);
}

LayerReport rowNamed(const cv::dnn::Net& net, const std::string& name) {
    for (const LayerReport& row : report(net))
        if (row.name == name)
            return row;
    ADD_FAILURE() << "the report has no layer " << name;
    return {};
}

template <class Value>
std::vector<Value> valuesOf(const cv::Mat& array) {
    EXPECT_EQ(array.type(), cv::traits::Type<Value>::value);
    return {array.ptr<Value>(), array.ptr<Value>() + array.total()};
}

} // namespace

TEST(Net5, KeepsOpenCVsProgramAndBitsOnTheCpuTarget) {
    const onnx::Writer model = convolutionToRows();
    const cv::Mat x = randomMat({2, 3, 9, 7});
    cv::dnn::Net stock = withOpenCVsLayers(model);
    const cv::Mat expected = resultOf(stock, x);
    cv::dnn::Net net = model.load(DNN_TARGET_CPU);
    for (const int target : {DNN_TARGET_CPU, DNN_TARGET_OPENCL, DNN_TARGET_CPU, DNN_TARGET_OPENCL_FP16}) {
        net.setPreferableTarget(target);
        const double tolerance = target == DNN_TARGET_CPU      ? 0
                                 : target == DNN_TARGET_OPENCL ? fp32Tolerance
                                                               : fp16Tolerance;
        EXPECT_TRUE(isClose(resultOf(net, x), expected, tolerance));
        EXPECT_EQ(static_cast<bool>(ranOnDevice(net)), target != DNN_TARGET_CPU);
        EXPECT_EQ(net.getLayerNames(), stock.getLayerNames());
        EXPECT_FALSE(net.getMainGraph()->name().empty());
        EXPECT_EQ(net.getLayerNames(), stock.getLayerNames());
    }
    EXPECT_EQ(report(stock)[0].place, Place::Foreign);
}

TEST(Net5, ReportsEachLayerOfTheFile) {
    cv::dnn::Net net = convolutionToRows().load();
    const Report timed = profile(net, [&] { resultOf(net, randomMat({1, 3, 8, 8})); });
    EXPECT_GT(timed.at(0).kernels.at(0).microseconds, 0);
    EXPECT_EQ(rowNamed(net, "sums").place, Place::Device);
    EXPECT_EQ(rowNamed(net, "positive").fusedInto, "sums");
    EXPECT_EQ(rowNamed(net, "shape").place, Place::Constant);
    EXPECT_EQ(toJson(report()), toJson(report(net)));
    EXPECT_NE(describeGraph(net).find("sums"), std::string::npos);
    EXPECT_GT(tune(net, 0.1).file.size(), 0);
}

TEST(Net5, FoldsShapesWithoutReadingBackAndKeepsABoundedNumberOfSizes) {
    const onnx::Writer model = convolutionToRows();
    cv::dnn::Net stock = withOpenCVsLayers(model);
    cv::dnn::Net net = model.load();
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    const auto check = [&](int batch) {
        const cv::Mat x = randomMat({batch, 3, 8, 8});
        spy->resetCounts();
        EXPECT_TRUE(isClose(resultOf(net, x), resultOf(stock, x), fp32Tolerance));
        EXPECT_EQ(spy->calls[Spy::Read], 1);
        return spy->calls[Spy::CreateKernel] > 0;
    };
    const int64_t kernelsBefore = spy->liveKernels;
    for (int batch = 1; batch <= 40; ++batch)
        EXPECT_TRUE(check(batch));
    EXPECT_LE(spy->liveKernels - kernelsBefore, 16 * launchCount(net));
    EXPECT_FALSE(check(30));
    EXPECT_TRUE(check(2));
    EXPECT_EQ(spy->calls[Spy::BuildProgram], 0);
}

TEST(Net5, ComputesACausalMaskFromShapesWithItsOwnKernels) {
    onnx::Writer model;
    model.input("x").constant("one", cv::Mat::ones(1, 1, CV_32F)).node("Shape", {"x"}, {"shape"});
    model.node("Expand", {"one", "shape"}, {"ones"}).node("Trilu", {"ones"}, {"mask"}, {{"upper", {0}}});
    cv::dnn::Net net = model.node("Mul", {"x", "mask"}, {"y"}).output("y").load();
    for (const Shape& shape : {Shape{2, 5, 5}, Shape{3, 4, 7}}) {
        const Array x = randomArray(shape);
        const Array expected = Array::generate(shape, [&](const Shape& i) { return i[2] <= i[1] ? x(i) : 0; });
        EXPECT_TRUE(isClose(Array(resultOf(net, x.toMat())), expected, 0));
        EXPECT_TRUE(ranOnDevice(net));
        EXPECT_EQ(launchCount(net), 1);
    }
}

TEST(Net5, SlopesBroadcastOverAValueThatFollowsFromShapes) {
    const Array slopes = randomArray({2, 1});
    onnx::Writer model;
    model.input("x").constant("minus", cv::Mat(1, 1, CV_32F, -1.0)).constant("slopes", slopes.toMat());
    model.node("Shape", {"x"}, {"shape"}).node("Expand", {"minus", "shape"}, {"known"});
    cv::dnn::Net net = model.node("PRelu", {"known", "slopes"}, {"y"}).output("y").load();
    const Shape shape{3, 2, 2, 2};
    const Array expected = Array::generate(shape, [&](const Shape& i) { return -slopes(i); });
    EXPECT_TRUE(isClose(Array(resultOf(net, randomMat(shape))), expected, 0));
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Net5, ACastOfAShapeWrapsAround) {
    onnx::Writer model;
    const int int8 = 3;
    model.input("x").node("Shape", {"x"}, {"shape"}).node("Cast", {"shape"}, {"y"}, {{"to", {int8}}});
    cv::dnn::Net net = model.output("y").load();
    EXPECT_EQ(valuesOf<int8_t>(resultOf(net, randomMat({2, 130}))), (std::vector<int8_t>{2, -126}));
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Net5, ANearSizeKeepsTheTileThatIsBuilt) {
    if (Device::current().vendor != "cpu")
        GTEST_SKIP() << "with many compute units, the estimates jump by more than the margin";
    onnx::Writer model;
    model.input("x").constant("w", randomMat({64, 64})).node("MatMul", {"x", "w"}, {"y"}).output("y");
    const auto tilesFor = [&](bool isFresh) {
        std::set<std::string> tiles;
        cv::dnn::Net net = model.load();
        for (int rows = 16; rows < 16000; rows += rows / 4) {
            net = isFresh ? model.load() : net;
            resultOf(net, randomMat({rows, 64}));
            tiles.insert(report(net).at(0).tile);
        }
        return tiles.size();
    };
    EXPECT_LT(tilesFor(false), tilesFor(true));
}

TEST(Net5, NoCopyOfLargeArraysWhereTheDeviceSharesMemory) {
    if (!cv::ocl::Device::getDefault().hostUnifiedMemory())
        GTEST_SKIP() << "the device has memory of its own";
    cv::dnn::Net net = onnx::Writer().input("x").node("Neg", {"x"}, {"y"}).output("y").load();
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    for (int run = 0; run < 3; ++run) {
        const cv::Mat x = randomMat({300, 500});
        spy->copiedBytes = 0;
        EXPECT_TRUE(isClose(resultOf(net, x), cv::Mat(-x), 0));
        // At first, OpenCV has no memory for the output.
        EXPECT_EQ(spy->copiedBytes, run == 0 ? x.total() * sizeof(float) : 0);
    }
}

TEST(Net5, ReturnsTensorsFromInside) {
    const onnx::Writer model = convolutionToRows();
    cv::dnn::Net stock = withOpenCVsLayers(model);
    cv::dnn::Net net = model.load();
    for (const char* name : {"y", "positive", "y", "shape"}) {
        const cv::Mat x = randomMat({2, 3, 5, 6});
        EXPECT_TRUE(isClose(resultOf(net, x, name), resultOf(stock, x, name), fp32Tolerance)) << name;
        EXPECT_TRUE(ranOnDevice(net));
    }
    // OpenCV has fused this one away, and fails on either target.
    EXPECT_THROW(net.forward("sums"), cv::Exception);
    EXPECT_EQ(net.getLayerNames(), stock.getLayerNames());
    EXPECT_TRUE(isClose(net.forward(), stock.forward(), fp32Tolerance));
}

TEST(Net5, LargeArraysArriveWholeAndEarlierOutputsStay) {
    cv::dnn::Net net = onnx::Writer().input("x").node("Neg", {"x"}, {"y"}).output("y").load();
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    std::vector<std::pair<cv::Mat, cv::Mat>> runs;
    for (const int rows : {300, 300, 2, 900, 400, 900}) {
        const cv::Mat x = randomMat({rows, 500});
        spy->resetCounts();
        runs.emplace_back(resultOf(net, x), -x);
    }
    EXPECT_EQ(spy->calls[Spy::CreateBuffer], 0);
    for (const auto& [actual, expected] : runs)
        EXPECT_TRUE(isClose(actual, expected, 0));
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Net5, InputsThatSeveralThreadsCopyKeepTheirNamesAndTypes) {
    cv::dnn::Net net = onnx::Writer().input("w").input("x").node("Sub", {"w", "x"}, {"y"}).output("y").load();
    for (const int depth : {CV_32F, CV_32F, CV_64F, CV_32F}) {
        const cv::Mat w = randomMat({3, 401, 499});
        const cv::Mat x = randomMat({3, 401, 499});
        cv::Mat given;
        x.convertTo(given, depth);
        net.setInput(w, "w");
        net.setInput(given, "x");
        given = 0;
        EXPECT_THROW(net.setInput(given, "x", 2), cv::Exception);
        EXPECT_THROW(net.setInput(given), cv::Exception);
        EXPECT_TRUE(isClose(net.forward(), cv::Mat(w - x), 0));
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST(Net5, OutputsThatSeveralThreadsCopyKeepTheirShapesOnEitherTarget) {
    cv::dnn::Net net = onnx::Writer().input("x").node("Neg", {"x"}, {"y"}).output("y").load();
    const Shape large{2, 3, 301, 303};
    for (const auto& [shape, target] : {std::pair(large, cv::dnn::DNN_TARGET_OPENCL),
                                        {large, cv::dnn::DNN_TARGET_OPENCL},
                                        {large, cv::dnn::DNN_TARGET_CPU},
                                        {{1, 1, 700001}, cv::dnn::DNN_TARGET_OPENCL},
                                        {{4, 5}, cv::dnn::DNN_TARGET_OPENCL}}) {
        const cv::Mat x = randomMat(shape);
        net.setPreferableTarget(target);
        const cv::Mat y = resultOf(net, x);
        EXPECT_EQ(shapeOf(y), shape);
        EXPECT_TRUE(isClose(y, cv::Mat(-x), 0));
        EXPECT_EQ(net.argTensor(net.getArg("y")).size.layout == cv::DATA_LAYOUT_BLOCK,
                  target == cv::dnn::DNN_TARGET_OPENCL && shape.size() > 2 && cv::getNumThreads() > 1);
    }
}

TEST(Net5, ANewSizeUploadsNoBiasAgain) {
    cv::dnn::Net net = convolutionToRows().load();
    setOption(net, "convoys", "off");
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    resultOf(net, randomMat({1, 3, 9, 8}));
    spy->resetCounts();
    resultOf(net, randomMat({1, 3, 8, 8}));
    EXPECT_EQ(spy->calls[Spy::Write], 1);
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Net5, KeepsIntegersExact) {
    const int64_t large = (int64_t{1} << 60) + 1;
    onnx::Writer model;
    model.input("x", CV_64S).integers("large", {large}).integers("order", {2, 0, 1}).integers("axis", {0});
    model.node("Add", {"x", "large"}, {"sum"}).node("Greater", {"sum", "large"}, {"grew"});
    model.node("Where", {"grew", "sum", "x"}, {"chosen"}).node("Gather", {"chosen", "order"}, {"picked"});
    model.node("CumSum", {"picked", "axis"}, {"y"}).node("Cast", {"chosen"}, {"narrow"}, {{"to", {6}}});
    cv::dnn::Net net = model.output("y").output("narrow").load();
    const cv::Mat x(std::vector<int64_t>{1, -3, 16777217}, true);
    EXPECT_EQ(valuesOf<int64_t>(resultOf(net, x, "y")),
              (std::vector{large + 16777217, 2 * large + 16777218, 2 * large + 16777215}));
    EXPECT_EQ(valuesOf<int>(net.forward("narrow")), (std::vector{2, -3, 16777218}));
    EXPECT_TRUE(ranOnDevice(net));
}

TEST(Net5, FollowsAShapeThatIsComputedOnTheDevice) {
    onnx::Writer model;
    model.input("x").input("sizes", CV_64S).node("Abs", {"sizes"}, {"shape"}).node("Neg", {"x"}, {"negative"});
    cv::dnn::Net net = model.node("Reshape", {"negative", "shape"}, {"y"}).output("y").load();
    const cv::Mat x = randomMat({12});
    for (const Shape& shape : {Shape{3, 4}, Shape{6, 2}, Shape{3, 4}}) {
        net.setInput(cv::Mat(std::vector<int64_t>{-shape[0], shape[1]}, true), "sizes");
        EXPECT_TRUE(isClose(resultOf(net, x), cv::Mat(-x).reshape(1, shape), 0));
        EXPECT_TRUE(ranOnDevice(net));
    }
}

TEST(Net5, RunsHostLayersBetweenStagesUnlessStrict) {
    onnx::Writer model;
    model.input("x").node("Relu", {"x"}, {"positive"}).node("NonZero", {"positive"}, {"places"});
    cv::dnn::Net net = model.integers("one", {1}).node("Add", {"places", "one"}, {"y"}).output("y").load();
    const auto places = [&](const std::vector<float>& x) { return valuesOf<int64_t>(resultOf(net, cv::Mat(x))); };
    EXPECT_EQ(places({1, -1, 2}), (std::vector<int64_t>{1, 3}));
    EXPECT_EQ(rowNamed(net, "places").reason, "the output's size depends on values");
    EXPECT_EQ(rowNamed(net, "y").place, Place::Device);
    EXPECT_EQ(places({-1, -1, -2}), std::vector<int64_t>());
    EXPECT_EQ(places({-1, 5, -2}), std::vector<int64_t>{2});
    const std::vector<std::string> names = net.getLayerNames();
    setOption(net, "strict", "1");
    EXPECT_TRUE(throwsWith([&] { net.forward(); }, {"strict", "places", "NonZero"}));
    EXPECT_EQ(net.getLayerNames(), names);
    EXPECT_EQ(option("strict"), "0");
}

TEST(Net5, RunsTheBodiesOfControlFlowOnTheDevice) {
    onnx::Writer body;
    body.input("round", CV_64S).input("goes", CV_Bool).input("total").node("Add", {"total", "twice"}, {"next"});
    body.node("Identity", {"goes"}, {"still"})
        .node("Neg", {"next"}, {"seen"})
        .output("still")
        .output("next")
        .output("seen");
    onnx::Writer model;
    model.input("x").input("rounds", CV_64S).node("Add", {"x", "x"}, {"twice"});
    model.node("Loop", {"rounds", "", "x"}, {"y", "history"}, {}, {{"body", body}});
    cv::dnn::Net net = model.output("y").output("history").load();
    net.setInput(cv::Mat(std::vector<int64_t>{3}, true), "rounds");
    EXPECT_EQ(valuesOf<float>(resultOf(net, cv::Mat(std::vector{1.0F, 2.0F}, true), "y")), (std::vector{7.0F, 14.0F}));
    EXPECT_EQ(valuesOf<float>(net.forward("history")), (std::vector<float>{-3, -6, -5, -10, -7, -14}));
    EXPECT_EQ(rowNamed(net, "next").place, Place::Device);
    EXPECT_EQ(rowNamed(net, "y").place, Place::Host);
}

TEST(Net5, GivesAUsersLayerItsTrueInput) {
    onnx::Writer model = convolutionToRows();
    model.node("Foreign", {"positive"}, {"theirs"}).node("Sub", {"theirs", "positive"}, {"z"}).output("z");
    cv::dnn::Net stock = withOpenCVsLayers(model);
    cv::dnn::Net net = model.load();
    for (const int batch : {1, 3}) {
        const cv::Mat x = randomMat({batch, 3, 6, 6});
        EXPECT_TRUE(isClose(resultOf(net, x, "z"), resultOf(stock, x, "z"), fp32Tolerance));
        EXPECT_EQ(rowNamed(net, "theirs").place, Place::Foreign);
        EXPECT_EQ(rowNamed(net, "z").place, Place::Device);
    }
}

TEST(Net5, MovesToTheCpuWhenWeightsAreSet) {
    const onnx::Writer model = convolutionToRows();
    cv::dnn::Net stock = withOpenCVsLayers(model);
    cv::dnn::Net net = model.load();
    const cv::Mat x = randomMat({1, 3, 6, 6});
    resultOf(net, x);
    const cv::Mat weights = randomMat({8, 3, 3, 3});
    for (cv::dnn::Net* changed : {&stock, &net})
        changed->setParam("positive", 0, weights);
    EXPECT_TRUE(isClose(resultOf(net, x), resultOf(stock, x), 0));
    EXPECT_NE(rowNamed(net, "sums").reason.find("setParam"), std::string::npos);
    const ScopedOption strict("strict", "1");
    EXPECT_TRUE(throwsWith([&] { net.forward(); }, {"strict", "setParam"}));
}

TEST(Net5, MovesToTheCpuForTheKeyValueCache) {
    onnx::Writer model;
    cv::dnn::Net net = model.input("x")
                           .node("Attention", {"x", "x", "x"}, {"y"}, {{"q_num_heads", {2}}, {"kv_num_heads", {2}}})
                           .output("y")
                           .load();
    resultOf(net, randomMat({1, 4, 16}));
    EXPECT_TRUE(ranOnDevice(net));
    net.enableKVCache();
    net.forward();
    EXPECT_NE(rowNamed(net, "y").reason.find("KV cache"), std::string::npos);
}

TEST(Net5, NamesTheLayerThatAnInputDoesNotFit) {
    cv::dnn::Net net = convolutionToRows().load();
    EXPECT_TRUE(throwsWith([&] { resultOf(net, randomMat({1, 4, 6, 6})); }, {"sums", "channel", "[1,4,6,6]"}));
    EXPECT_EQ(shapeOf(resultOf(net, randomMat({1, 3, 6, 6}))), (Shape{1, 288}));
}

TEST(Net5, FollowsTheThreadsContextAndFreesItsMemory) {
    Spy* spy = Spy::find();
    ASSERT_NE(spy, nullptr);
    const int64_t bytes = spy->liveBytes;
    {
        cv::dnn::Net net = convolutionToRows().load();
        const cv::Mat x = randomMat({1, 3, 6, 6});
        const cv::Mat expected = resultOf(net, x);
        EXPECT_GT(spy->liveBytes, bytes);
        std::thread([&] { EXPECT_TRUE(isClose(resultOf(net, x), expected, 0)); }).join();
        const cv::ocl::OpenCLExecutionContextScope scope(newContext());
        EXPECT_TRUE(isClose(resultOf(net, x), expected, 0));
    }
    EXPECT_EQ(spy->liveBytes, bytes);
    EXPECT_TRUE(report().empty());
}

TEST(Net5, ServesTheTaskClasses) {
    cv::dnn::ClassificationModel model(sourceFile("plugin/example/digits.onnx"));
    model.setInputParams(1.0 / 255, {8, 8});
    cv::Mat image(8, 8, CV_8U);
    rng().fill(image, cv::RNG::UNIFORM, 0, 256);
    const std::pair<int, float> expected = model.classify(image);
    model.setPreferableTarget(DNN_TARGET_OPENCL);
    EXPECT_EQ(model.classify(image).first, expected.first);
    EXPECT_TRUE(ranOnDevice(model.getNetwork_()));
}

} // namespace ocl4dnn::test
