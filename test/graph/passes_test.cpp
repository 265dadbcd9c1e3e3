// Each pass on small graphs, without a net: what it makes of them, and that they still deliver the same values.
#include "ocl4dnn/graph/passes.hpp"
#include "test/support/harness.hpp"

namespace ocl4dnn::test {

class Passes : public testing::Test {
protected:
    using Pass = void (*)(Graph&);

    Tensor input(const Shape& shape, Type type = Type::F32) { return harness_.input(randomArray(shape, type), type); }
    void deliver(const Tensor& view) {
        graph.assign(outputs_.emplace_back(harness_.output(view.shape, view.type)), view);
    }

    Tensor compute(const Shape& shape, const Expr& formula, Type type = Type::F32) {
        Tensor value = graph.addValue(shape, type);
        graph.assign(value, formula);
        return value;
    }
    Tensor copy(const Tensor& view) { return compute(view.shape, view, view.type); }
    Tensor sigmoid(const Tensor& in) { return compute(in.shape, call("sigmoid", {in})); }
    Tensor sum(const Tensor& a, const Tensor& b) { return compute(a.shape, call("add", {a, b})); }
    Tensor quantized(const Tensor& in) { return compute(in.shape, call("quantize", {in, 0.125F, 3.0F}), Type::I8); }
    Tensor dequantized(const Tensor& in) { return compute(in.shape, call("dequantize", {in, 0.125F, 3.0F})); }

    Tensor convolve(const Tensor& in, const Array& weights = randomArray({8, 8, 1, 1})) {
        Tensor out = graph.addValue(in.shape, Type::F32);
        graph.add(Convolution{in, weights.constant(), out});
        return out;
    }
    Tensor average(const Tensor& in) {
        Tensor out = graph.addValue({in.shape[0], in.shape[1], 1, 1}, Type::F32);
        graph.add(Pooling{Pooling::Kind::Average, in, out, {}, {Window::spatial(in.shape)}});
        return out;
    }
    static void fuseEveryDepthwise(Graph& target) {
        fuseDepthwise(target, [](const DepthwiseChain&) { return true; });
    }
    Tensor multiply(const Tensor& a, const Tensor& b) {
        Tensor out = graph.addValue({a.shape[0], a.shape[1], b.shape[2]}, Type::F32);
        graph.add(MatMul{a, b, out});
        return out;
    }
    Tensor normalize(const Tensor& in, Normalization::Mode mode) {
        Tensor out = graph.addValue(in.shape, Type::F32);
        graph.add(Normalization{mode, in, out, in.rank() - 1, in.rank(), 1e-5F});
        return out;
    }
    Tensor normalizeGroups(const Tensor& in, int groups, int weights) {
        Tensor out = graph.addValue(in.shape, Type::F32);
        const Tensor lines = in.reshaped({in.shape[0], groups, in.count() / in.shape[0] / groups});
        graph.add(Normalization{Normalization::Mode::Standardize, lines, out, 2, 3, 1e-5F, 2,
                                randomArray({weights}).constant(), randomArray({weights}).constant(), groups});
        return out;
    }
    Tensor join(const Tensor& a, const Tensor& b) {
        const Tensor out = graph.addValue({a.shape[0], a.shape[1] + b.shape[1], a.shape[2], a.shape[3]}, a.type);
        graph.assign(out.sliced(1, 0, a.shape[1]), a);
        graph.assign(out.sliced(1, a.shape[1], b.shape[1]), b);
        return graph.values.back();
    }

    /// Returns how many nodes are left to run in each forward.
    int apply(const std::vector<Pass>& passes, double tolerance = fp32Tolerance) {
        plan();
        std::vector<Tensor> afterwards;
        for (const Tensor& output : outputs_)
            afterwards.push_back(harness_.output(output.shape, output.type));
        for (Node& node : graph.nodes)
            for (size_t i = 0; i < outputs_.size(); ++i)
                if (*node.writes()[0] == outputs_[i])
                    *node.writes()[0] = afterwards[i];
        for (const Pass pass : passes) {
            pass(graph);
            removeDeadNodes(graph);
        }
        plan();
        for (size_t i = 0; i < outputs_.size(); ++i)
            EXPECT_TRUE(isClose(harness_.result(afterwards[i]), harness_.result(outputs_[i]), tolerance))
                << toString(graph);
        return static_cast<int>(
            std::count_if(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return !node.isFolded; }));
    }

    template <class Kind>
    const Kind& first() const {
        const auto node =
            std::find_if(graph.nodes.begin(), graph.nodes.end(), [](const Node& n) { return n.as<Kind>(); });
        CV_Assert(node != graph.nodes.end());
        return *node->template as<Kind>();
    }

    const Shape image{2, 8, 3, 5};
    Graph graph;

private:
    void plan() {
        GraphPlanner planner(graph, harness_.plan);
        for (const Node& node : graph.nodes)
            planner.add(node);
    }

    Harness harness_;
    std::vector<Tensor> outputs_;
};

TEST_F(Passes, DeadNodesGoWithWhatOnlyTheyRead) {
    const Tensor live = sigmoid(input(image));
    sigmoid(convolve(live));
    deliver(live);
    EXPECT_EQ(apply({removeDeadNodes}), 2);
}

TEST_F(Passes, ViewsOfViewsCostNoNode) {
    const Tensor turned = copy(input(image).permuted({0, 2, 3, 1}));
    deliver(sigmoid(copy(copy(turned.reshaped({2, 15, 8})).sliced(2, 2, 4))));
    EXPECT_EQ(apply({forwardViews}), 2);
}

TEST_F(Passes, AViewThatStridesCannotExpressKeepsItsCopy) {
    const Tensor turned = copy(input(image).permuted({0, 2, 3, 1}));
    deliver(sigmoid(turned.reshaped({240}).sliced(0, 3, 100)));
    EXPECT_EQ(apply({forwardViews}), 3);
}

TEST_F(Passes, ConstantsAreComputedOnce) {
    const Tensor folded = sigmoid(convolve(randomArray(image).constant()));
    deliver(sum(input(image), folded));
    EXPECT_EQ(apply({foldConstants}), 2);
}

TEST_F(Passes, FormulasMergeUnlessTheyHaveTwoReaders) {
    const Tensor shared = sigmoid(input(image));
    deliver(sum(sigmoid(shared), input(image)));
    deliver(shared);
    EXPECT_EQ(apply({mergeFormulas}), 4);
}

TEST_F(Passes, AFormulaIsNotRepeatedThroughABroadcast) {
    deliver(sum(input(image), sigmoid(input({2, 8, 1, 1}))));
    EXPECT_EQ(apply({mergeFormulas}), 3);
}

TEST_F(Passes, AResidualAfterASwishIsAnEpilogue) {
    const Tensor in = input(image);
    const Tensor product = convolve(in);
    deliver(sum(compute(image, call("mul", {product, sigmoid(product)})), in));
    EXPECT_EQ(apply({mergeFormulas, fuseEpilogues}), 2);
    EXPECT_EQ(first<Convolution>().epilogue.function, "add");
}

TEST_F(Passes, AProductThatIsDeliveredGetsNoEpilogue) {
    const Tensor product = convolve(input(image));
    deliver(product);
    deliver(sigmoid(product));
    EXPECT_EQ(apply({fuseEpilogues}), 4);
}

TEST_F(Passes, ANormAndAnActivationAreAPrologue) {
    const Expr scaled = call("mul", {input(image), randomArray({8, 1, 1}).constant()});
    deliver(convolve(compute(image, call("sigmoid", {scaled}))));
    EXPECT_EQ(apply({fusePrologues}), 2);
    EXPECT_EQ(first<Convolution>().prologue.function, "sigmoid");
}

TEST_F(Passes, ALongConvolutionWithAWindowGetsNoPrologue) {
    const Shape large{1, 64, 256, 256};
    const Tensor operand = sigmoid(graph.addValue(large, Type::F32));
    graph.add(
        Convolution{operand, randomArray({64, 64, 3, 3}).constant(), graph.addValue(large, Type::F32), {{1, 3, 3}}});
    fusePrologues(graph);
    EXPECT_EQ(first<Convolution>().in, operand);
}

TEST_F(Passes, ALargeGroupNormTakesAnyLayoutAndTheFormulasAfterIt) {
    // Groups of one channel, of two with a weight for each, of four with one for the group, and of all.
    for (const auto& [groups, weights] : {std::pair(8, 8), {4, 8}, {2, 2}, {1, 1}}) {
        const Tensor images = convolve(input({2, 8, 67, 71}));
        deliver(convolve(sigmoid(normalizeGroups(images, groups, weights))));
    }
    EXPECT_EQ(apply({splitGroupNorms, mergeFormulas, fusePrologues, chooseLayouts}), 4 * 4);
    EXPECT_EQ(first<Routine>().inputs[0].stride(1), 1);
}

TEST_F(Passes, AGroupNormOfPlanesFarFromZeroKeepsItsAccuracy) {
    const Tensor images = compute({1, 6, 70, 67}, call("add", {input({1, 6, 70, 67}), 16.0F}));
    deliver(normalizeGroups(images, 3, 6));
    EXPECT_EQ(apply({splitGroupNorms}), 4);
}

TEST_F(Passes, SmallNormsAndThoseOfPartsOfChannelsStayWhole) {
    deliver(normalizeGroups(sigmoid(input(image)), 4, 8));
    deliver(normalizeGroups(sigmoid(input({1, 8, 64, 64})), 16, 16));
    deliver(normalizeGroups(sigmoid(input({1, 8, 64, 64})), 4, 16));
    deliver(normalize(sigmoid(input({1, 8, 64, 64})), Normalization::Mode::Standardize));
    EXPECT_EQ(apply({splitGroupNorms}), 4 * 3);
}

TEST_F(Passes, ANormTakesTheSumBeforeItAndStillStoresIt) {
    const Tensor stream = sum(input(image), input(image));
    deliver(sum(normalize(stream, Normalization::Mode::Standardize), stream));
    EXPECT_EQ(apply({fuseNormSums}), 3);
    EXPECT_TRUE(first<Normalization>().addend && first<Normalization>().total);
}

TEST_F(Passes, AttentionIsOneNode) {
    const Tensor queries = compute({2, 9, 4}, call("mul", {input({2, 9, 4}), 0.5F}));
    const Tensor weights = normalize(multiply(queries, input({2, 4, 11})), Normalization::Mode::Softmax);
    deliver(multiply(weights, input({2, 11, 6})));
    EXPECT_EQ(apply({fuseAttention}), 2);
    EXPECT_EQ(first<Attention>().score.function, "mul");
}

TEST_F(Passes, AttentionWithTransposedWeightsIsOneNodeToo) {
    const Tensor weights = normalize(multiply(input({2, 9, 4}), input({2, 4, 11})), Normalization::Mode::Softmax);
    deliver(sum(multiply(input({2, 6, 11}), weights.transposed()), input({2, 6, 9})));
    EXPECT_EQ(apply({fuseEpilogues, fuseAttention}), 3);
    EXPECT_EQ(first<Attention>().out.shape, Shape({2, 9, 6}));
}

TEST_F(Passes, AttentionTakesTheZeroingOfNanWeightsButNoOtherChoice) {
    for (const float replacement : {0.0F, 1.0F}) {
        const Tensor weights = normalize(multiply(input({2, 9, 4}), input({2, 4, 11})), Normalization::Mode::Softmax);
        const Tensor isNan = compute(weights.shape, call("is_nan", {weights}), Type::U8);
        deliver(multiply(compute(weights.shape, call("where", {isNan, replacement, weights})), input({2, 11, 6})));
    }
    EXPECT_EQ(apply({fuseAttention}), 2 + 6);
    EXPECT_TRUE(first<Attention>().dropsNan);
}

TEST_F(Passes, AttentionWhoseWeightsAreDeliveredStaysApart) {
    const Tensor weights = normalize(multiply(input({2, 9, 4}), input({2, 4, 11})), Normalization::Mode::Softmax);
    deliver(multiply(weights, input({2, 11, 6})));
    deliver(weights);
    EXPECT_EQ(apply({fuseAttention}), 5);
}

TEST_F(Passes, ProducersWriteIntoAJoinAndIntoSlots) {
    const Tensor in = input(image);
    deliver(join(convolve(in), sigmoid(in)));
    EXPECT_EQ(apply({writeInPlace}), 2);
}

TEST_F(Passes, AProductBetweenDequantizeAndQuantizeSumsIntegers) {
    Array weights(randomArray({8, 8, 1, 1}, Type::I8).toMat() / 256);
    deliver(quantized(convolve(dequantized(input(image, Type::I8)), weights)));
    EXPECT_EQ(apply({keepQuantized, fuseEpilogues}, 0), 2);
    EXPECT_EQ(first<Convolution>().in.type, Type::I8);
    EXPECT_EQ(first<Convolution>().weights.type, Type::I8);
}

TEST_F(Passes, StepsThatAreMadeUnsignedAndSignedAgainStayAsTheyAre) {
    const Tensor steps = graph.addValue(image, Type::U8);
    const Tensor back = graph.addValue(image, Type::I8);
    graph.assign(steps, call("to_unsigned", {input(image, Type::I8)}));
    graph.assign(back, call("to_signed", {steps}));
    deliver(dequantized(back));
    EXPECT_EQ(apply({skipUnsignedSteps, forwardViews}, 0), 2);
}

TEST_F(Passes, WeightsThatAreOnNoGridStayFloats) {
    deliver(convolve(dequantized(input(image, Type::I8))));
    EXPECT_EQ(apply({keepQuantized}), 3);
    EXPECT_EQ(first<Convolution>().weights.type, Type::F32);
}

TEST_F(Passes, OnlyWhatProductsReadIsStoredAsHalves) {
    const Tensor operand = sigmoid(input(image));
    deliver(sigmoid(convolve(operand)));
    apply({storeHalves}, fp16Tolerance);
    EXPECT_EQ(first<Convolution>().in.type, Type::F16);
    EXPECT_EQ(first<Convolution>().out.type, Type::F32);
}

TEST_F(Passes, ChannelsThatDoNotComeInEightsStayFloats) {
    deliver(convolve(sigmoid(input({2, 12, 3, 5})), randomArray({12, 12, 1, 1})));
    apply({storeHalves});
    EXPECT_EQ(first<Convolution>().in.type, Type::F32);
}

TEST_F(Passes, WhatAnAttentionReadsIsStoredAsHalves) {
    const Tensor scores = multiply(sigmoid(input({2, 9, 8})), sigmoid(input({2, 8, 11})));
    deliver(multiply(normalize(scores, Normalization::Mode::Softmax), sigmoid(input({2, 11, 8}))));
    apply({fuseAttention, storeHalves}, fp16Tolerance);
    const Attention& attention = first<Attention>();
    for (const Tensor& operand : {attention.queries, attention.keys, attention.values})
        EXPECT_EQ(operand.type, Type::F16);
    EXPECT_EQ(attention.out.type, Type::F32);
}

TEST_F(Passes, ChannelsComeLastBetweenConvolutions) {
    deliver(convolve(convolve(input(image))));
    apply({chooseLayouts});
    EXPECT_EQ(first<Convolution>().in.stride(3), 1);
    EXPECT_EQ(first<Convolution>().out.stride(1), 1);
}

TEST_F(Passes, AMeanAndItsTwoProductsBecomeOneNode) {
    deliver(convolve(convolve(average(convolve(input(image))))));
    EXPECT_EQ(apply({chooseLayouts, fuseExcitations}), 3);
    EXPECT_EQ(first<Excitation>().hidden(), 8);
}

TEST_F(Passes, AMeanThatAnotherReadsStays) {
    const Tensor means = average(convolve(input(image)));
    deliver(convolve(convolve(means)));
    deliver(means);
    EXPECT_EQ(apply({chooseLayouts, fuseExcitations}), 6);
}

TEST_F(Passes, ADepthwiseConvolutionMovesIntoTheOneBeforeWithItsExcitation) {
    const Tensor filtered = convolve(convolve(input(image)), randomArray({8, 1, 1, 1}));
    deliver(convolve(convolve(average(filtered))));
    deliver(filtered);
    EXPECT_EQ(apply({chooseLayouts, fuseExcitations, fuseEveryDepthwise}), 3);
    EXPECT_TRUE(first<DepthwiseChain>().excitation);
}

TEST_F(Passes, AnExcitationStaysBehindTheNodeThatComputesItsWeights) {
    const Tensor filtered = convolve(convolve(input(image)), randomArray({8, 1, 1, 1}));
    const Tensor hidden = graph.addValue({2, 8, 1, 1}, Type::F32);
    graph.add(Convolution{average(filtered), sigmoid(randomArray({8, 8, 1, 1}).constant()), hidden});
    deliver(convolve(hidden));
    EXPECT_EQ(apply({foldConstants, chooseLayouts, fuseExcitations, fuseEveryDepthwise}), 3);
    EXPECT_FALSE(first<DepthwiseChain>().excitation);
}

TEST_F(Passes, ADepthwiseConvolutionOfASharedValueStays) {
    const Tensor shared = convolve(input(image));
    deliver(convolve(shared, randomArray({8, 1, 1, 1})));
    deliver(shared);
    EXPECT_EQ(apply({chooseLayouts, fuseEveryDepthwise}), 4);
}

TEST_F(Passes, ProductsOfOneValueJoinAndShareTheirWeightsWithLaterGraphs) {
    const Tensor tokens = sigmoid(input({2, 5, 6}));
    for (const int columns : {4, 7, 4}) {
        const Tensor product = multiply(tokens, randomArray({1, columns, 6}).constant().transposed());
        const Expr affine = call("mul", {call("add", {product, randomArray({columns}).constant()}), 0.5F});
        deliver(normalize(compute(product.shape, affine), Normalization::Mode::Softmax));
    }
    Graph later = graph;
    EXPECT_EQ(apply({fuseEpilogues, joinSiblingProducts, forwardViews}), 8);
    EXPECT_EQ(first<MatMul>().out.shape, (Shape{2, 5, 15}));
    fuseEpilogues(later);
    joinSiblingProducts(later);
    EXPECT_EQ(later.nodes[1].as<MatMul>()->b.storage, first<MatMul>().b.storage);
}

TEST_F(Passes, RowMajorWeightsJoinToo) {
    const Tensor tokens = sigmoid(input({1, 5, 6}));
    for (const int columns : {6, 3})
        deliver(normalize(multiply(tokens, randomArray({1, 6, columns}).constant()), Normalization::Mode::Softmax));
    EXPECT_EQ(apply({joinSiblingProducts, forwardViews}), 6);
}

TEST_F(Passes, ProductsWithAnActivationOrOfOtherViewsOrThatAreDeliveredStayApart) {
    const Tensor tokens = sigmoid(input({2, 6, 6}));
    const auto weights = [] { return randomArray({1, 6, 4}).constant(); };
    for (const Tensor& product :
         {multiply(tokens, weights()), sigmoid(multiply(tokens, weights())), multiply(tokens.transposed(), weights())})
        deliver(normalize(product, Normalization::Mode::Softmax));
    deliver(multiply(tokens, weights()));
    EXPECT_EQ(apply({fuseEpilogues, joinSiblingProducts, forwardViews}), 12);
    EXPECT_EQ(first<MatMul>().out.shape, (Shape{2, 6, 4}));
}

} // namespace ocl4dnn::test
