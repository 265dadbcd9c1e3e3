#include "ocl4dnn/ops/attention.hpp"

#include "ocl4dnn/ops/batches.hpp"
#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/walk.hpp"

namespace ocl4dnn {
namespace {

struct AttentionTile {
    const char* name;
    int queries;
    /// How many features of the values a work-group takes.
    int span;
    /// Of attention.cl, or zero on the matrix units.
    int partQueries;
    int slicesLog2 = 0;

    bool usesMma() const { return partQueries == 0; }
    int groupSize() const { return usesMma() ? 2 * queries << slicesLog2 : queries / partQueries * span / 4; }
    size_t localBytes() const {
        const int pitch = span / 4 + 1;
        return size_t{16} * pitch *
               (usesMma() ? groupSize() / 2 : 2 * queries + span + divideUp(queries * span / 16, pitch));
    }
};

/// Each from the most efficient to the one with the most work-groups. Every device can run the last.
constexpr std::array<AttentionTile, 9> attentionTiles{{{"attention-mma/128x1", 128, 64, 0, 0},
                                                       {"attention-mma/64x2", 64, 64, 0, 1},
                                                       {"attention-mma/32x4", 32, 64, 0, 2},
                                                       {"attention-mma/16x8", 16, 64, 0, 3},
                                                       {"attention/64x64", 64, 64, 4},
                                                       {"attention/32x64", 32, 64, 4},
                                                       {"attention/32x64/2", 32, 64, 2},
                                                       {"attention/16x64", 16, 64, 1},
                                                       {"attention/16x32", 16, 32, 2}}};

/// More would not fit the registers.
constexpr int mostMmaFeatures = 128;

bool mayUseMma(const Plan& plan, const Attention& attention) {
    const Settings& settings = plan.settings();
    const bool pays = plan.device().fastTf32 || settings.precision != Precision::Fp32;
    return plan.device().mma && attention.keys.size(-1) <= mostMmaFeatures &&
           (settings.floatKernel == FloatKernel::Mma || (settings.floatKernel == FloatKernel::Auto && pays));
}

/// How many values the matrix units take in 16 bytes.
int chunkLengthOf(const Plan& plan, const Attention& attention) {
    const auto hasHalfChunks = [](const Tensor& tensor) {
        return tensor.type == Type::F16 && tensor.hasAlignedRows(8);
    };
    const bool takesHalves = plan.settings().precision == Precision::Fp16 && hasHalfChunks(attention.queries) &&
                             hasHalfChunks(attention.keys) && hasHalfChunks(attention.values);
    return takesHalves ? 8 : 4;
}

bool scalesOnly(const Epilogue& epilogue) {
    const std::vector<cv::Vec2f> terms = epilogue.asAffine();
    return !terms.empty() && std::adjacent_find(terms.begin(), terms.end(), std::not_equal_to<>()) == terms.end();
}

AttentionTile chooseAttentionTile(Plan& plan, const Attention& attention) {
    const Device& device = plan.device();
    std::vector<AttentionTile> tiles;
    std::copy_if(attentionTiles.begin(), attentionTiles.end(), std::back_inserter(tiles), [&](const AttentionTile& t) {
        return t.groupSize() <= device.groupSize && t.localBytes() <= device.localBytes &&
               (t.partQueries < 4 || !device.hasFewRegisters) && t.usesMma() == mayUseMma(plan, attention);
    });
    const int queries = attention.out.size(-2);
    const int heads = attention.out.count() / attention.out.size(-1) / queries;
    const int keyStep = 4 * chunkLengthOf(plan, attention);
    const auto timeOf = [&](const AttentionTile& tile) {
        const int rounds = divideUp(heads * divideUp(queries, tile.queries), device.computeUnits);
        // A work-group's start and end weigh as much as a few steps, and a smaller tile reads more for each sum.
        return tile.usesMma() ? 1.0 * rounds * (divideUp(attention.keys.size(-2), keyStep << tile.slicesLog2) + 3)
                              : 1.0 * rounds * (tile.queries + 16) * 64 / tile.span;
    };
    std::stable_sort(tiles.begin(), tiles.end(),
                     [&](const AttentionTile& a, const AttentionTile& b) { return timeOf(a) < timeOf(b); });
    Choice choice{cv::format("attention type=%s out=%s keys=%d features=%d", nameOf(attention.queries.type),
                             toString(attention.out.shape).c_str(), attention.keys.size(-2), attention.keys.size(-1)),
                  {}};
    for (const AttentionTile& tile : tiles)
        choice.candidates.emplace_back(tile.name);
    return tiles[plan.choose(std::move(choice))];
}

} // namespace

Shape Attention::scoreShape() const {
    Shape shape = out.shape;
    shape.back() = keys.size(-2);
    return shape;
}

void planAttention(Plan& plan, const Attention& attention) {
    const AttentionTile tile = chooseAttentionTile(plan, attention);
    Epilogue epilogue(attention.score, attention.scoreShape(), -1);
    Program program(tile.usesMma() ? "attention_mma" : "attention");
    program.candidate = plan.lastChosen();
    program.localBytes = tile.localBytes();
    if (tile.usesMma()) {
        const int chunk = chunkLengthOf(plan, attention);
        program.define("HALVES", chunk == 8).define("FEATURE_BLOCKS", divideUp(attention.keys.size(-1), 4 * chunk));
        program.define("VALUE_BLOCKS", divideUp(std::min(attention.out.size(-1), tile.span), 8 * chunk));
        program.define("THREE_PRODUCTS", plan.settings().precision == Precision::Fp32);
    } else {
        program.define("TILE_Q", tile.queries).define("SPAN", tile.span).define("PART_Q", tile.partQueries);
    }
    program.define("ALIGNED", allHaveQuads({attention.queries, attention.keys, attention.values, attention.out}));
    program.define("QUERY_TYPE", attention.queries.type).define("KEY_TYPE", attention.keys.type);
    program.define("VALUE_TYPE", attention.values.type).define("OUT_TYPE", attention.out.type);
    epilogue.define(program.define("SCALES_ONLY", scalesOnly(epilogue)).define("DROPS_NAN", attention.dropsNan));

    std::vector<Tensor> stacks{attention.out, attention.queries, attention.keys, attention.values};
    stacks.insert(stacks.end(), epilogue.operands.begin(), epilogue.operands.end());
    forEachBatch(stacks, [&](std::vector<Tensor>& views) {
        const Tensor& out = views[0];
        AttentionParams params{};
        params.queries = out.shape[2];
        params.keys = views[2].shape[2];
        params.features = views[2].shape[4];
        params.value_features = out.shape[4];
        params.query_tiles = divisor(divideUp(params.queries, tile.queries));
        params.value_tiles = divisor(divideUp(params.value_features, tile.span));
        params.inner_batch = divisor(out.shape[1]);
        params.slices_log2 = tile.slicesLog2;
        params.query = stridesOf(views[1]);
        params.key = stridesOf(views[2]);
        params.value = stridesOf(views[3]);
        params.out = stridesOf(out);
        const size_t groups =
            size_t{1} * params.query_tiles.value * params.value_tiles.value * out.shape[0] * out.shape[1];
        Launch& launch = plan.launch(program, groups, tile.groupSize());
        epilogue.operands.assign(views.begin() + 4, views.end());
        epilogue.bind(launch.in(views[1]).in(views[2]).in(views[3]).out(out));
        launch.value(params);
    });
}

} // namespace ocl4dnn
