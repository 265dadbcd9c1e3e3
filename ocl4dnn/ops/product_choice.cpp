#include "ocl4dnn/ops/product_choice.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace ocl4dnn {
namespace {

/// Below this depth the plain kernel is so exact that the split product's error would be over twice as large.
constexpr int leastSplitProductDepth = 64;

void requireFeature(bool present, const char* kernel, const Device& device) {
    if (!present)
        reject(cv::format("the %s kernel is forced, but %s cannot run it", kernel, device.name.c_str()));
}

Family int8Family(const Device& device, Int8Kernel forced) {
    switch (forced) {
    case Int8Kernel::Portable:
        return Family::Int8Portable;
    case Int8Kernel::KhrDot:
        requireFeature(device.khrDot, "khr_dot", device);
        return Family::Int8KhrDot;
    case Int8Kernel::Dp4a:
        requireFeature(device.dp4a, "dp4a", device);
        return Family::Int8Dp4a;
    case Int8Kernel::Mma:
        requireFeature(device.mma, "mma", device);
        return Family::Int8Mma;
    case Int8Kernel::Auto:
        break;
    }
    if (device.mma || device.dp4a)
        return device.mma ? Family::Int8Mma : Family::Int8Dp4a;
    return device.khrDot ? Family::Int8KhrDot : Family::Int8Portable;
}

std::vector<Family> nvidiasFamilies(const Device& device, const Settings& settings, const Product& product) {
    std::vector<Family> families;
    const bool readsFloats = product.left.type == Type::F32;
    if (readsFloats && settings.precision != Precision::Fp32)
        families.push_back(Family::Tf32);
    else if (readsFloats && product.depth() >= leastSplitProductDepth &&
             (device.fastTf32 || settings.floatKernel == FloatKernel::Mma))
        families.push_back(Family::Tf32x3);
    if (settings.precision == Precision::Fp16 && !product.prologue)
        families.push_back(Family::Half);
    const auto hasNoTile = [&](Family family) { return tilesFor(device, family).empty(); };
    if (std::all_of(families.begin(), families.end(), hasNoTile))
        families.push_back(Family::Fma);
    return families;
}

std::vector<Family> floatFamilies(const Device& device, const Settings& settings, const Product& product) {
    if (settings.floatKernel == FloatKernel::Mma)
        requireFeature(device.mma || device.xmx || device.wmma, "mma", device);
    if (settings.floatKernel == FloatKernel::SubGroup)
        requireFeature(!tilesFor(device, Family::Fma, Form::SubGroup).empty(), "sub_group", device);
    if (device.mma && settings.allowsMatrixUnits())
        return nvidiasFamilies(device, settings, product);
    const bool mayRound = settings.precision == Precision::Fp16;
    // These instructions sum in FP32, so they lose nothing of operands that are halves already.
    const bool hasHalves =
        product.left.type == Type::F16 && weightType(product.right, Type::F16) == Type::F16 && !product.prologue;
    std::vector<Family> families;
    if ((mayRound || hasHalves) && (device.xmx || device.wmma) && settings.allowsMatrixUnits())
        families.push_back(device.xmx ? Family::Xmx : Family::Wmma);
    if (!families.empty() && settings.floatKernel == FloatKernel::Mma)
        return families;
    if (mayRound && device.halfArithmetic)
        families.push_back(Family::HalfFma);
    families.push_back(Family::Fma);
    return families;
}

std::vector<Tile> allowedTiles(const Plan& plan, Family family) {
    const FloatKernel forced =
        family == Family::Fma || family == Family::HalfFma ? plan.settings().floatKernel : FloatKernel::Auto;
    if (forced == FloatKernel::Direct || forced == FloatKernel::SubGroup)
        return tilesFor(plan.device(), family, forced == FloatKernel::Direct ? Form::Direct : Form::SubGroup);
    std::vector<Tile> tiles = tilesFor(plan.device(), family);
    const auto needsExtension = [](const Tile& tile) { return tile.form == Form::SubGroup; };
    if (forced == FloatKernel::Portable)
        tiles.erase(std::remove_if(tiles.begin(), tiles.end(), needsExtension), tiles.end());
    return tiles;
}

std::vector<Family> familiesFor(const Plan& plan, const Product& product) {
    if (product.left.type == Type::I8)
        return {int8Family(plan.device(), plan.settings().int8Kernel)};
    return floatFamilies(plan.device(), plan.settings(), product);
}

bool convertsFirst(const Product& product, Family family) {
    return family == Family::Half && product.left.type != Type::F16;
}

/// A tile that can run the product, with what its time is estimated from.
struct Candidate {
    Tile tile;
    /// Only where a variant was given.
    std::string name;
    TileWork work;
    /// Nanoseconds, beside those of the tile's own costs.
    double furtherTime;
};

double conversionTime(const PassCost& pass, const Product& product, const Tile& tile) {
    if (tile.form != Form::Staged && !product.right.isConstant())
        return pass.launch + pass.perElement * product.right.count();
    return convertsFirst(product, tile.family) ? pass.launch + pass.perElement * product.left.count() : 0;
}

/// By the rows of a tile, which many tiles have in common.
using Cuts = std::map<int, std::optional<Patches::Cut>>;

std::optional<Patches::Cut> cutFor(const Device& device, const Product& product, const Tile& tile, Cuts& cuts) {
    if (tile.form != Form::Staged || tile.family == Family::HalfFma ||
        !tile.fits(device, product.patches->window.taps()))
        return std::nullopt;
    const auto [entry, isNew] = cuts.try_emplace(tile.shape.m);
    std::optional<Patches::Cut>& cut = entry->second;
    if (isNew)
        cut = product.patches->cut(tile.shape.m);
    return cut && int64_t{product.out.shape[2]} * cut->count() * tile.shape.m <= maxElements ? cut : std::nullopt;
}

std::optional<Candidate> candidateOf(const Device& device, const PassCost& pass, const Product& product,
                                     const Tile& tile, bool gathers, Cuts& cuts) {
    const TileShape& shape = tile.shape;
    const std::optional<Patches::Cut> cut = product.patches ? cutFor(device, product, tile, cuts) : std::nullopt;
    if ((product.patches && !cut) || (tile.rightPlanes() == 2 && !product.right.isConstant()))
        return std::nullopt;
    const double rowTiles = cut ? 1.0 * product.out.shape[2] * cut->count() : divideUp(product.rows(), shape.m);
    const double groups = rowTiles * divideUp(product.columns(), shape.n) * product.batches();
    const TileWork work{std::ceil(groups / device.computeUnits),
                        divideUp(product.depth(), tile.chunksPerStep() * chunkLength(tile.family) * shape.slices),
                        gathers};
    const double depthwiseTime = cut ? pass.perTap * work.groupsPerUnit * cut->outputs[0] * cut->outputs[1] * shape.n *
                                           product.patches->window.taps()
                                     : 0;
    return Candidate{tile, "", work, conversionTime(pass, product, tile) + depthwiseTime};
}

/// What tuning results are stored under. Format version 1 sees a convolution with its weights on the left, and a
/// matrix as one row of pixels.
std::string describe(const Plan& plan, const Product& product, const Epilogue& epilogue) {
    const bool swaps = product.isConvolution;
    const Tensor& first = swaps ? product.right : product.left;
    const Tensor& second = swaps ? product.left : product.right;
    const Window& window = product.window;
    const Window::Triple size = swaps ? product.outSize : Window::Triple{1, 1, product.columns()};
    const bool isPointwise =
        window.taps() == 1 && window.pad == Window::Triple{0, 0, 0} && window.stride == Window::Triple{1, 1, 1};
    std::string text = "product";
    for (const Family family : familiesFor(plan, product))
        text += std::string(" ") + nameOf(family);
    text += cv::format(" types=%s,%s,%s batches=%d rows=%d columns=%d channels=%d gathers=%d addend=%d variable=%d%d",
                       nameOf(first.type), nameOf(second.type), nameOf(product.out.type), product.batches(),
                       swaps ? product.columns() : product.rows(), swaps ? product.rows() : product.columns(),
                       product.channels(), !isPointwise || size[0] * size[1] * size[2] % 4 != 0,
                       static_cast<bool>(epilogue.operands[0]), !first.isConstant(), !second.isConstant());
    const auto list = [](const Window::Triple& values) { return toString({values.begin(), values.end()}); };
    const auto describeWindow = [&](const Window& sliding) {
        return " window=" + list(sliding.size) + " stride=" + list(sliding.stride) +
               " dilation=" + list(sliding.dilation) + " pad=" + list(sliding.pad);
    };
    text += " out=" + list(size) + describeWindow(window);
    return product.patches ? text + " depthwise" + describeWindow(product.patches->window) : text;
}

/// What a launch in a convoy loses by each further round of its work-groups, or by leaving the convoy.
double convoyTime(const TileWork& work) {
    const double roundNanoseconds = 2500;
    return roundNanoseconds * (std::min<double>(work.groupsPerUnit, ConvoyProgram::mostRounds) - 1);
}

/// `variant` is what tells programs apart, other than their tile.
std::multimap<double, Candidate> rankTiles(const Plan& plan, const Product& product, const std::string& variant) {
    const PassCost pass = passCostFor(plan.device());
    const bool mayJoin = plan.allowsConvoys();
    std::multimap<double, Candidate> ranking;
    Cuts cuts;
    for (const Family family : familiesFor(plan, product)) {
        const int chunk = chunkLength(family);
        const bool gathers =
            convertsFirst(product, family) ? product.channels() % chunk != 0 : !product.hasChunks(chunk);
        for (const Tile& tile : allowedTiles(plan, family)) {
            std::optional<Candidate> candidate = candidateOf(plan.device(), pass, product, tile, gathers, cuts);
            if (!candidate)
                continue;
            double time = tile.cost.timeOf(candidate->work) + candidate->furtherTime +
                          (mayJoin ? convoyTime(candidate->work) : 0);
            if (!variant.empty()) {
                candidate->name = tile.name();
                time -= plan.preferenceFor(variant + candidate->name, time);
            }
            ranking.emplace(time, std::move(*candidate));
        }
    }
    return ranking;
}

} // namespace

double leastTimeOf(const Plan& plan, const Product& product) {
    for (const auto& [time, candidate] : rankTiles(plan, product, ""))
        if (plan.unfit.count(candidate.tile.name()) == 0)
            return time;
    return INFINITY;
}

Tile chooseTile(Plan& plan, const Product& product, const Epilogue& epilogue, const std::string& macros) {
    Program apartFromTile("");
    product.prologue.define(apartFromTile);
    epilogue.define(apartFromTile.define("TYPES", product.left.type).define("TYPES", product.out.type));
    apartFromTile.define("ALIGNED", product.isAligned(epilogue, 4));
    const std::string variant = std::to_string(std::hash<std::string>()(apartFromTile.macros + macros));
    const std::multimap<double, Candidate> ranking = rankTiles(plan, product, variant);
    Choice choice{describe(plan, product, epilogue), {}};
    for (const auto& [time, candidate] : ranking) {
        const TileWork& work = candidate.work;
        choice.candidates.push_back(candidate.name);
        choice.work.push_back({work.groupsPerUnit, 1.0 * work.steps, work.gathers ? 1.0 : 0.0, candidate.furtherTime});
    }
    const size_t chosen = plan.choose(std::move(choice));
    plan.noteVariant(variant + plan.lastChosen());
    return std::next(ranking.begin(), static_cast<ptrdiff_t>(chosen))->second.tile;
}

} // namespace ocl4dnn
