#include "layers/adapters/adapters.hpp"
#include "plugin/registry.hpp"
#include "test/support/nets.hpp"

#include <fstream>
#include <set>

namespace ocl4dnn::test {
namespace {

Place placeOfFirstLayer(const char* type) {
    NetSpec spec{{randomMat({1, 2, 3, 4})}};
    spec.then({type});
    cv::dnn::Net net = spec.build();
    net.getLayer(1);
    return report(net)[0].place;
}

} // namespace

TEST(Registry, RegisteringAndUnregisteringTwice) {
    registerLayers();
    registerLayers();
    EXPECT_NE(placeOfFirstLayer("ReLU"), Place::Foreign);
    unregisterLayers();
    unregisterLayers();
    EXPECT_EQ(placeOfFirstLayer("ReLU"), Place::Foreign);
    registerLayers();
    EXPECT_NE(placeOfFirstLayer("ReLU"), Place::Foreign);
}

TEST(Registry, ANetKeepsRunningAfterUnregistering) {
    NetSpec spec{{randomMat({1, 2, 3, 4})}};
    spec.then({"TanH"});
    const cv::Mat expected = spec.reference()[0];
    cv::dnn::Net net = spec.build();
    spec.run(net);
    unregisterLayers();
    EXPECT_TRUE(isClose(spec.run(net)[0], expected, fp32Tolerance));
    EXPECT_TRUE(ranOnDevice(net));
    registerLayers();
}

TEST(Registry, AProgramsOwnLayerSurvivesUnregistering) {
    cv::dnn::LayerFactory::registerLayer("Crop", createForeignLayer);
    unregisterLayers();
    registerLayers();
    EXPECT_EQ(placeOfFirstLayer("Crop"), Place::Foreign);
    cv::dnn::LayerFactory::unregisterLayer("Crop");
    EXPECT_NE(placeOfFirstLayer("Crop"), Place::Foreign);
}

TEST(Options, IgnoreCaseAndListTheRightValues) {
    {
        const ScopedOption precision("Precision", " TF32 ");
        const ScopedOption strict("strict", "On");
        EXPECT_EQ(option("precision"), "tf32");
        EXPECT_EQ(option("strict"), "1");
    }
    EXPECT_TRUE(throwsWith([] { setOption("precision", "fp64"); }, {"fp64", "fp32, tf32, fp16"}));
    EXPECT_TRUE(throwsWith([] { setOption("speed", "1"); }, {"speed", "precision, strict"}));
    EXPECT_EQ(option("precision"), "fp32");
}

TEST(Options, OfOneNetOverrideTheDefaultsAndLeaveOtherNetsAlone) {
    NetSpec spec{{randomMat({1, 3, 4, 5})}};
    spec.then({"ReLU"});
    spec.add({"Accum", {{"top_height", 8}, {"top_width", 10}}}, {1, 1});
    cv::dnn::Net strict = spec.build();
    cv::dnn::Net other = spec.build();
    spec.run(strict);
    setOption(strict, "Strict", "on");
    EXPECT_TRUE(throwsWith([&] { spec.run(strict); }, {"strict", "layer2"}));
    EXPECT_TRUE(isClose(spec.run(other)[0], spec.reference()[0], fp32Tolerance));
    const ScopedOption precision("precision", "tf32");
    EXPECT_EQ(option(strict, "strict") + option(strict, "precision") + option(other, "strict"), "1tf320");
    EXPECT_TRUE(throwsWith([&] { setOption(strict, "precision", "fp64"); }, {"fp64", "fp32, tf32, fp16"}));
}

TEST(Report, ProfileTimesEveryKernel) {
    NetSpec spec{{randomMat({1, 4, 9, 9})}};
    spec.then(convolutionSpec(4, 6, 3));
    spec.then({"ReLU"});
    spec.then({"Softmax", {{"axis", 1}}});
    cv::dnn::Net net = spec.build();
    const Report layers = profile(net, [&] { spec.run(net); });
    EXPECT_EQ(layers[0].fused, std::vector<std::string>{"layer2"});
    EXPECT_EQ(layers[1].fusedInto, "layer1");
    EXPECT_NE(layers[0].tile, "");
    EXPECT_EQ(layers[2].kernels.at(0).name, "rescale_lines");
    EXPECT_GT(layers[0].kernels.at(0).microseconds, 0);
    EXPECT_GE(layers[2].kernels.at(0).startMicroseconds, layers[0].kernels.at(0).microseconds);
    EXPECT_EQ(toJson(report()), toJson(report(net)));
}

TEST(Report, NamesStayText) {
    LayerReport layer;
    layer.name = "a\"b\\c\n\x1b[31m\xff\xc3\xa9\xc2\x9b";
    layer.kernels.push_back({"kernel"});
    const std::string quoted = "\"a\\\"b\\\\c\\n\\u001b[31m\xef\xbf\xbd\xc3\xa9\\ufffd\"";
    EXPECT_NE(toJson({layer}).find(quoted), std::string::npos);
    EXPECT_NE(toTrace({layer}).find(quoted), std::string::npos);
    const std::string table = toTable({layer});
    EXPECT_EQ(std::count(table.begin(), table.end(), '\n'), 2);
    EXPECT_EQ(table.find('\x1b'), std::string::npos);
}

} // namespace ocl4dnn::test
