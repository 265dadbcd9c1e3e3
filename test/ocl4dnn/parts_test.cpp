#include "ocl4dnn/ops/parts.hpp"
#include "test/support/harness.hpp"

#include <numeric>

namespace ocl4dnn::test {
namespace {

/// Splits along the middle axis and joins again. Returns the kernels that ran.
std::vector<std::string> checkParts(bool aligned, Type type, const Shape& lengths, int inner) {
    const Array values = randomArray({3, std::accumulate(lengths.begin(), lengths.end(), 0), inner}, type);
    Harness harness(aligned);
    std::vector<Tensor> parts;
    for (const int length : lengths)
        parts.push_back(harness.output({3, length, inner}, type));
    const Tensor joined = harness.output(values.shape, type);
    planSplit(harness.plan, harness.input(values, type), 1, parts);
    planJoin(harness.plan, parts, 1, joined);

    int start = 0;
    for (const Tensor& part : parts) {
        const Array expected = Array::generate(part.shape, [&](const Shape& i) {
            return values({i[0], start + i[1], i[2]});
        });
        EXPECT_TRUE(isClose(harness.result(part), expected, 0));
        start += part.shape[1];
    }
    EXPECT_TRUE(isClose(harness.result(joined), values, 0));
    return harness.plan.kernelNames();
}

} // namespace

TEST(Parts, FourAlignedOnesShareALaunch) {
    for (const Type type : {Type::F32, Type::F16, Type::I32, Type::I8}) {
        EXPECT_EQ(checkParts(true, type, {2, 30, 6}, 6), std::vector<std::string>(2, "copy_parts"));
        EXPECT_EQ(checkParts(true, type, {1, 5, 2, 40, 3, 1}, 4), std::vector<std::string>(4, "copy_parts"));
    }
}

TEST(Parts, UnalignedOnesAreCopiedOneByOne) {
    EXPECT_EQ(checkParts(true, Type::F32, {1, 3}, 6), std::vector<std::string>(4, "elementwise"));
    EXPECT_EQ(checkParts(false, Type::F32, {1, 3}, 8), std::vector<std::string>(4, "elementwise"));
}

} // namespace ocl4dnn::test
