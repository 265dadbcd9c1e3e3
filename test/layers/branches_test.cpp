#include "test/support/nets.hpp"

namespace ocl4dnn::test {
namespace {

NetSpec branchInput() {
    return {{randomMat({2, 8, 7, 6})}};
}

int addSwish(NetSpec& spec, int from) {
    return spec.add(binarySpec("mul"), {from, spec.add({"Sigmoid"}, {from})});
}

/// Layers that take over every buffer before them, so that the plugin knows all readers to be done.
int addTail(NetSpec& spec) {
    std::vector<Pin> parts;
    while (parts.size() < 6)
        parts.emplace_back(spec.then({"Pooling", {{"pool", "ave"}, {"kernel_size", 3}, {"pad", 1}}}));
    return spec.add({"Concat"}, parts);
}

/// Checks the values too.
std::string fusedInto(const NetSpec& spec, int layer, const std::vector<int>& wanted = {}) {
    expectMatchesCpu(spec, wanted);
    cv::dnn::Net net = spec.build();
    spec.run(net, wanted);
    return report(net).at(layer - 1).fusedInto;
}

} // namespace

TEST(Branches, EveryKindOfProductComputesASwish) {
    const LayerSpec deconvolution{"Deconvolution",
                                  {{"kernel_size", 3}, {"pad", 1}, {"num_output", 8}, {"bias_term", false}},
                                  {randomMat({8, 8, 3, 3})}};
    const LayerSpec rows{"InnerProduct", {{"num_output", 6}, {"axis", 3}, {"bias_term", false}}, {randomMat({6, 6})}};
    const Shape image{2, 8, 7, 6};
    for (const auto& [product, shape] :
         std::vector<std::pair<LayerSpec, Shape>>{{convolutionSpec(8, 8, 3), image},
                                                  {convolutionSpec(1, 8, 3, {{"group", 8}}), image},
                                                  {deconvolution, image},
                                                  {rows, image},
                                                  {rows, {1, 8, 1, 6}}}) {
        SCOPED_TRACE(product.type + toString(shape));
        NetSpec spec{{randomMat(shape)}};
        const int swish = addSwish(spec, spec.then(product));
        addTail(spec);
        EXPECT_EQ(fusedInto(spec, swish), layerName(1));
    }
}

TEST(Branches, TheProductsOwnResultStaysForOtherReaders) {
    NetSpec spec = branchInput();
    const int product = spec.then(convolutionSpec(8, 8, 3));
    const int foreign = spec.add({"Foreign"}, {product});
    const int swish = addSwish(spec, product);
    const int last = addTail(spec);
    EXPECT_EQ(fusedInto(spec, swish, {product, foreign, last}), layerName(product));
}

TEST(Branches, MemoryIsNotReusedWhileASkipConnectionReadsIt) {
    NetSpec spec = branchInput();
    const int skip = addSwish(spec, spec.then(convolutionSpec(8, 8, 1)));
    int swish = skip;
    for (int block = 0; block < 3; ++block)
        swish = addSwish(spec, spec.then(convolutionSpec(8, 8, 3)));
    spec.add(binarySpec("add"), {spec.then(convolutionSpec(8, 8, 1)), skip});
    addTail(spec);
    EXPECT_EQ(fusedInto(spec, skip), layerName(1));
    EXPECT_EQ(fusedInto(spec, swish), layerName(swish - 2));
}

TEST(Branches, AForeignLayerInPlaceFindsTheValuesInItsOutput) {
    for (const bool isLast : {false, true}) {
        NetSpec spec = branchInput();
        const int swish = addSwish(spec, spec.then(convolutionSpec(8, 8, 3)));
        spec.then({"Reshape", {{"dim", ints({2, 8, 6, 7})}}});
        spec.then({"ForeignInPlace"});
        if (!isLast)
            addTail(spec);
        EXPECT_NE(fusedInto(spec, swish), layerName(1));
    }
}

TEST(Branches, AConstantOfTheFormulaChangesAfterRunning) {
    NetSpec spec{{randomMat({1, 8, 7, 6})}};
    const int product = spec.then(convolutionSpec(8, 8, 3));
    const int scale = spec.then({"Scale", {{"axis", 0}}, {randomMat({1, 1})}});
    const int gate = spec.add(binarySpec("mul"), {product, spec.then({"Sigmoid"})});
    addTail(spec);
    cv::dnn::Net net = spec.build();
    for (int round = 0; round < 2; ++round) {
        net.getLayer(scale)->blobs[0] = spec.layers[scale - 1].first.blobs[0] = randomMat({1, 1});
        EXPECT_TRUE(isClose(spec.run(net)[0], spec.reference()[0], fp32Tolerance));
        EXPECT_EQ(report(net).at(gate - 1).fusedInto, layerName(product));
    }
}

} // namespace ocl4dnn::test
