#include "ocl4dnn/ops/tiles.hpp"

#include "ocl4dnn/ops/tile_tables.hpp"
#include "ocl4dnn/runtime/tensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ocl4dnn {
namespace {

/// Most specific first.
std::vector<const TileTable*> tablesFor(const Device& device) {
    std::vector<const TileTable*> found;
    for (const std::string& key : {device.name, device.architecture, device.vendor, std::string("default")})
        for (const TileTable& table : tileTables())
            if (table.key == key)
                found.push_back(&table);
    return found;
}

} // namespace

const char* nameOf(Family family) {
    constexpr std::array names{"fma", "tf32x3", "tf32", "half", "int8", "int8-khr-dot", "int8-dp4a", "int8-mma"};
    return names[static_cast<size_t>(family)];
}

int chunkLength(Family family) {
    return family < Family::Half ? 4 : family == Family::Half ? 8 : 16;
}

bool usesMma(Family family) {
    return family == Family::Tf32x3 || family == Family::Tf32 || family == Family::Half || family == Family::Int8Mma;
}

double TileCost::timeOf(const TileWork& work) const {
    const double steps = work.steps * (work.gathers ? gather : 1);
    return std::hypot(work.groupsPerUnit * (steps * busyStep + busyEnds),
                      std::ceil(work.groupsPerUnit / resident) * (steps * idleStep + idleEnds));
}

int Tile::chunksPerStep() const {
    return family < Family::Half ? shape.k / chunkLength(family) : shape.k;
}

int Tile::groupSize() const {
    return shape.m / shape.partM * (shape.n / shape.partN) * (usesMma(family) ? 32 : 1) * shape.slices;
}

size_t Tile::localBytes(int taps) const {
    const int stage = 16 * chunksPerStep() * (shape.m + rightPlanes() * shape.n + (usesMma(family) ? 0 : 4));
    const int sums = 4 * shape.m * (shape.n + 8) + 4 * taps * shape.n;
    return size_t{1} * shape.slices *
           std::max(shape.stages * stage, usesMma(family) ? roundUp(sums, 1024)
                                          : taps > 0      ? sums
                                                          : 0);
}

bool Tile::fits(const Device& device, int taps) const {
    // NVIDIA's compiler adds a few bytes of its own.
    return groupSize() <= device.groupSize &&
           localBytes(taps) + (device.vendor == "nvidia" ? 128 : 0) <= device.localBytes;
}

std::vector<Tile> tilesFor(const Device& device, Family family) {
    // The three kernels that add four products at a time differ in one instruction, and share their rows.
    const Family listed = family == Family::Int8KhrDot || family == Family::Int8Dp4a ? Family::Int8Portable : family;
    std::vector<Tile> tiles;
    for (const TileTable* table : tablesFor(device)) {
        for (Tile tile : table->tiles) {
            while (!tile.fits(device) && tile.shape.stages > 2)
                --tile.shape.stages;
            if (tile.family == listed && tile.fits(device) && (device.wgmma || !tile.shape.wgmma))
                tiles.push_back({family, tile.shape, tile.cost});
        }
        if (!tiles.empty())
            break;
    }
    return tiles;
}

PassCost passCostFor(const Device& device) {
    return tablesFor(device).front()->pass;
}

} // namespace ocl4dnn
