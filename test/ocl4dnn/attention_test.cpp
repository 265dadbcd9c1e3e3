#include "ocl4dnn/ops/attention.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

struct AttentionCase {
    int queries;
    int keys;
    int features;
    int valueFeatures;
    Type type = Type::F32;
};

/// Two images of three heads. The heads share their keys, and a mask hides the first keys from some queries.
void checkAttention(Harness& harness, const AttentionCase& problem, double tolerance) {
    const Array queries = randomArray({2, 3, problem.queries, problem.features}, problem.type);
    const Array keys = randomArray({2, 1, problem.features, problem.keys}, problem.type);
    const Array values = randomArray({2, 3, problem.keys, problem.valueFeatures}, problem.type);
    const Array mask = Array::generate({problem.queries, problem.keys}, [&](const Shape& i) {
        return i[0] % 3 == 0 && i[1] < problem.keys - 2 ? -INFINITY : 0.125 * (i[1] % 5);
    });
    const Array keyRows = permuted(keys, {0, 1, 3, 2});
    const Tensor out = harness.output({2, 3, problem.queries, problem.valueFeatures}, problem.type);
    const Expr score = call("add", {call("mul", {Expr::sum(), 0.75F}), harness.input(mask)});
    planAttention(harness.plan, {harness.input(queries, problem.type), harness.input(keyRows, problem.type),
                                 harness.input(values, problem.type), out, score});
    const Array sums = referenceMatMul(queries, keys);
    const Array scores = Array::generate(sums.shape, [&](const Shape& i) { return 0.75 * sums(i) + mask(i); });
    EXPECT_TRUE(isClose(harness.result(out), referenceMatMul(referenceSoftmax(scores, 3), values), tolerance));
    EXPECT_EQ(harness.plan.kernelNames().size(), 1U);
}

} // namespace

TEST(Attention, EveryTileCrossesItsEdges) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness aligned(true, {}, chooser);
        checkAttention(aligned, {70, 133, 64, 64}, fp32Tolerance);
        Harness narrow(true, {}, chooser);
        checkAttention(narrow, {17, 9, 20, 36}, fp32Tolerance);
    });
}

TEST(Attention, WideHeadsUseMatrixUnitsToo) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness floats(true, {}, chooser);
        checkAttention(floats, {19, 70, 128, 80}, fp32Tolerance);
        EXPECT_EQ(floats.launches("attention_mma"),
                  floats.plan.device().fastTf32 && floats.plan.settings().floatKernel == FloatKernel::Auto);
        Harness halves(true, {Precision::Fp16}, chooser);
        checkAttention(halves, {19, 70, 80, 128, Type::F16}, fp16Tolerance);
    });
}

TEST(Attention, AnyWidthsAndAlignments) {
    for (const AttentionCase& problem : {AttentionCase{1, 3, 1, 1}, {19, 75, 5, 7}, {9, 40, 150, 131}}) {
        Harness harness(false);
        checkAttention(harness, problem, fp32Tolerance);
    }
}

TEST(Attention, InfinitiesSpoilOnlyWhatTheyShould) {
    const Array queries = randomArray({1, 20, 16}, Type::F32, 0.5, 1);
    Array keys = randomArray({1, 40, 16});
    Array values = randomArray({1, 40, 8});
    keys.values[48] = -INFINITY;
    values.values[58] = INFINITY;
    Harness harness;
    const Tensor out = harness.output({1, 20, 8});
    planAttention(harness.plan, {harness.input(queries), harness.input(keys), harness.input(values), out});
    const Array weights = referenceSoftmax(referenceMatMul(queries, permuted(keys, {0, 2, 1})), 2);
    EXPECT_TRUE(isClose(harness.result(out), referenceMatMul(weights, values), fp32Tolerance));
}

TEST(Attention, WeightsThatAreNanCanCountAsZero) {
    const Array queries = randomArray({1, 20, 16}, Type::F16);
    const Array keys = randomArray({1, 70, 16}, Type::F16);
    Array values = randomArray({1, 70, 8}, Type::F16);
    values.values[58] = INFINITY;
    Array mask({20, 70});
    std::fill_n(mask.values.begin() + 70, 70, -INFINITY);
    mask.values[3 * 70 + 69] = NAN;
    mask.values[5 * 70 + 1] = INFINITY;
    const Array sums = referenceMatMul(queries, permuted(keys, {0, 2, 1}));
    Array weights = referenceSoftmax(Array::generate(sums.shape, [&](const Shape& i) { return sums(i) + mask(i); }), 2);
    std::replace_if(
        weights.values.begin(), weights.values.end(), [](double x) { return std::isnan(x); }, 0.0);
    for (const Type type : {Type::F32, Type::F16}) {
        forEachTile([&](const Plan::Chooser& chooser) {
            Harness harness(true, {type == Type::F32 ? Precision::Fp32 : Precision::Fp16}, chooser);
            const Tensor out = harness.output({1, 20, 8});
            planAttention(harness.plan,
                          {harness.input(queries, type), harness.input(keys, type), harness.input(values, type), out,
                           call("add", {Expr::sum(), harness.input(mask)}), true});
            EXPECT_TRUE(isClose(harness.result(out), referenceMatMul(weights, values),
                                type == Type::F32 ? fp32Tolerance : fp16Tolerance));
        });
    }
}

TEST(Attention, InTf32Precision) {
    Harness harness(true, {Precision::Tf32});
    checkAttention(harness, {70, 133, 48, 96}, fp16Tolerance);
}

TEST(Attention, EveryTileInFp16Precision) {
    forEachTile([](const Plan::Chooser& chooser) {
        Harness aligned(true, {Precision::Fp16}, chooser);
        checkAttention(aligned, {70, 301, 64, 64, Type::F16}, fp16Tolerance);
        Harness narrow(true, {Precision::Fp16}, chooser);
        checkAttention(narrow, {17, 9, 24, 72, Type::F16}, fp16Tolerance);
        for (const Harness* harness : {&aligned, &narrow})
            EXPECT_EQ(harness->defines("HALVES 1"), harness->launches("attention_mma"));
    });
}

TEST(Attention, OneFactorForAllScoresOrOneForEachKey) {
    const Array queries = randomArray({2, 21, 16});
    const Array keys = randomArray({2, 37, 16});
    const Array values = randomArray({2, 37, 8});
    const Array sums = referenceMatMul(queries, permuted(keys, {0, 2, 1}));
    for (const Array& factors : {Array({37}, -1.5), randomArray({37})}) {
        Harness harness;
        const Tensor out = harness.output({2, 21, 8});
        planAttention(harness.plan, {harness.input(queries), harness.input(keys), harness.input(values), out,
                                     call("mul", {Expr::sum(), factors.constant()})});
        const Array scores = Array::generate(sums.shape, [&](const Shape& i) { return sums(i) * factors(i); });
        EXPECT_TRUE(isClose(harness.result(out), referenceMatMul(referenceSoftmax(scores, 2), values), fp32Tolerance));
        EXPECT_EQ(harness.defines("SCALES_ONLY 1"), factors.values[0] == factors.values[1]);
    }
}

TEST(Attention, HalvesAreSummedInFp32) {
    Harness harness;
    checkAttention(harness, {20, 90, 32, 32, Type::F16}, fp16Tolerance);
}

} // namespace ocl4dnn::test
