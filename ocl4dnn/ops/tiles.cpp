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
    for (const std::string_view key :
         std::array<std::string_view, 4>{device.name, device.architecture, device.vendor, "default"})
        for (const TileTable& table : tileTables())
            if (table.key == key)
                found.push_back(&table);
    return found;
}

/// Some families differ from another in one instruction, and share its rows.
std::optional<Tile> asFamily(Tile tile, Family family) {
    if (family == Family::HalfFma && (tile.family == Family::Fma || tile.family == family)) {
        // A step's own sums need registers too. It has half the products' instructions, and all of the others.
        if (tile.shape.partM * tile.shape.partN > (tile.form == Form::SubGroup ? 16 : 32))
            return std::nullopt;
        tile.cost.busyStep *= 0.7;
    } else if (tile.family !=
               (family == Family::Int8KhrDot || family == Family::Int8Dp4a ? Family::Int8Portable : family)) {
        return std::nullopt;
    }
    tile.family = family;
    return tile;
}

} // namespace

const char* nameOf(Family family) {
    constexpr std::array names{"fma",  "half-fma", "xmx",          "wmma",      "tf32x3",  "tf32",
                               "half", "int8",     "int8-khr-dot", "int8-dp4a", "int8-mma"};
    return names[static_cast<size_t>(family)];
}

int chunkLength(Family family) {
    return family < Family::Half ? 4 : family == Family::Half ? 8 : 16;
}

bool roundsToHalves(Family family) {
    return family == Family::HalfFma || family == Family::Xmx || family == Family::Wmma;
}

bool usesMma(Family family) {
    return family == Family::Tf32x3 || family == Family::Tf32 || family == Family::Half || family == Family::Int8Mma;
}

double TileCost::timeOf(const TileWork& work) const {
    const double steps = work.steps * (work.gathers ? gather : 1);
    return std::hypot(work.groupsPerUnit * (steps * busyStep + busyEnds),
                      std::ceil(work.groupsPerUnit / resident) * (steps * idleStep + idleEnds));
}

std::string Tile::name() const {
    const bool hasForms = family == Family::Fma || family == Family::HalfFma;
    const char* suffix = !hasForms || form == Form::Staged ? "" : form == Form::Direct ? "-direct" : "-sub-group";
    const auto with = [](char separator, int value) { return separator + std::to_string(value); };
    return nameOf(family) + (suffix + with('/', shape.m)) + with('x', shape.n) + with('x', shape.k) +
           with('/', shape.partM) + with('x', shape.partN) + with('/', shape.slices);
}

int Tile::chunksPerStep() const {
    return family < Family::Half ? shape.k / chunkLength(family) : shape.k;
}

int Tile::groupSize() const {
    return shape.m / shape.partM * (shape.n / shape.partN) * (usesMma(family) ? 32 : 1) * shape.slices;
}

size_t Tile::localBytes(int taps) const {
    if (form != Form::Staged)
        return shape.slices > 1 ? sizeof(float) * shape.m * shape.n * shape.slices : 0;
    const int sums = 4 * shape.m * (shape.n + 8) + 4 * taps * shape.n;
    const int stage = 16 * chunksPerStep() * (shape.m + rightPlanes() * shape.n);
    if (usesMma(family))
        return size_t{1} * shape.slices * std::max(shape.stages * stage, roundUp(sums, 1024));
    // A chunk of padding follows each row.
    return std::max(shape.stages * (shape.slices * stage + 16 * shape.m),
                    taps > 0 || shape.slices > 1 ? shape.slices * sums : 0);
}

bool Tile::fits(const Device& device, int taps) const {
    const std::vector<int>& widths = device.subGroupSizes;
    if ((shape.wgmma && !device.wgmma) ||
        (form == Form::SubGroup && std::count(widths.begin(), widths.end(), shape.n / shape.partN) == 0))
        return false;
    // NVIDIA's compiler adds a few bytes of its own.
    return groupSize() <= device.groupSize &&
           localBytes(taps) + (device.vendor == "nvidia" ? 128 : 0) <= device.localBytes;
}

std::vector<Tile> tilesFor(const Device& device, Family family, std::optional<Form> only) {
    std::vector<const TileTable*> tables = tablesFor(device);
    for (size_t i = 0; only && i < tileTables().size(); ++i)
        tables.push_back(&tileTables()[i]);
    std::vector<Tile> tiles;
    for (const TileTable* table : tables) {
        tiles.reserve(table->tiles.size());
        for (const Tile& listed : table->tiles) {
            std::optional<Tile> tile = asFamily(listed, family);
            while (tile && !tile->fits(device) && tile->shape.stages > 2)
                --tile->shape.stages;
            if (tile && tile->fits(device) && tile->form == only.value_or(tile->form))
                tiles.push_back(*tile);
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
