#include "ocl4dnn/ops/attention.hpp"

#include "ocl4dnn/ops/batches.hpp"
#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/walk.hpp"

namespace ocl4dnn {
namespace {

/// The macros of attention.cl.
struct AttentionTile {
    const char* name;
    int queries;
    int span;
    int partQueries;

    int groupSize() const { return queries / partQueries * span / 4; }
    size_t localBytes() const { return size_t{16} * ((2 * queries + span) * (span / 4 + 1) + queries * span / 16); }
};

/// From the most efficient to the one with the most work-groups, and then one that every device can run.
constexpr std::array<AttentionTile, 4> attentionTiles{{{"attention/64x64", 64, 64, 4},
                                                       {"attention/32x64", 32, 64, 4},
                                                       {"attention/16x64", 16, 64, 1},
                                                       {"attention/16x32", 16, 32, 2}}};

AttentionTile chooseAttentionTile(Plan& plan, const Attention& attention) {
    const Device& device = plan.device();
    std::vector<AttentionTile> tiles;
    std::copy_if(attentionTiles.begin(), attentionTiles.end(), std::back_inserter(tiles), [&](const AttentionTile& t) {
        return t.groupSize() <= device.groupSize && t.localBytes() <= device.localBytes;
    });
    const int queries = attention.out.count() / attention.out.size(-1);
    std::stable_partition(tiles.begin(), tiles.end(), [&](const AttentionTile& tile) {
        return tile.queries == attentionTiles.back().queries || queries / tile.queries >= device.computeUnits * 9 / 10;
    });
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
    Program program("attention");
    program.define("TILE_Q", tile.queries).define("SPAN", tile.span).define("PART_Q", tile.partQueries);
    program.define("QUERY_TYPE", attention.queries.type).define("KEY_TYPE", attention.keys.type);
    program.define("VALUE_TYPE", attention.values.type).define("OUT_TYPE", attention.out.type);
    epilogue.define(program);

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
        params.query = stridesOf(views[1]);
        params.key = stridesOf(views[2]);
        params.value = stridesOf(views[3]);
        params.out = stridesOf(out);
        const size_t groups = size_t{1} * params.query_tiles.value * params.value_tiles.value * out.shape[0] * out.shape[1];
        Launch& launch = plan.launch(program, {groups, 1, 1}, tile.groupSize());
        epilogue.operands.assign(views.begin() + 4, views.end());
        epilogue.bind(launch.in(views[1]).in(views[2]).in(views[3]).out(out));
        launch.value(params);
    });
}

} // namespace ocl4dnn
