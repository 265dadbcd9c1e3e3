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

std::vector<Family> floatFamilies(const Device& device, const Settings& settings, const Product& product) {
    if (settings.floatKernel == FloatKernel::Mma)
        requireFeature(device.mma, "mma", device);
    std::vector<Family> families;
    if (device.mma && settings.floatKernel != FloatKernel::Portable) {
        const bool readsFloats = product.left.type == Type::F32;
        if (readsFloats && settings.precision != Precision::Fp32)
            families.push_back(Family::Tf32);
        else if (readsFloats && product.depth() >= leastSplitProductDepth &&
                 (device.fastTf32 || settings.floatKernel == FloatKernel::Mma))
            families.push_back(Family::Tf32x3);
        if (settings.precision == Precision::Fp16 && !product.prologue)
            families.push_back(Family::Half);
    }
    const auto hasNoTile = [&](Family family) { return tilesFor(device, family).empty(); };
    if (std::all_of(families.begin(), families.end(), hasNoTile))
        families.push_back(Family::Fma);
    return families;
}

std::vector<Family> familiesFor(const Plan& plan, const Product& product) {
    if (product.left.type == Type::I8)
        return {int8Family(plan.device(), plan.settings().int8Kernel)};
    return floatFamilies(plan.device(), plan.settings(), product);
}

bool convertsFirst(const Product& product, const Tile& tile) {
    return tile.family == Family::Half && product.left.type != Type::F16;
}

TileWork workOf(const Device& device, const Product& product, const Tile& tile) {
    const TileShape& shape = tile.shape;
    const int chunk = chunkLength(tile.family);
    const double rowTiles = product.patches ? 1.0 * product.out.shape[2] * product.patches->cut(shape.m)->count()
                                            : divideUp(product.rows(), shape.m);
    const double groups = rowTiles * divideUp(product.columns(), shape.n) * product.batches();
    return {std::ceil(groups / device.computeUnits),
            divideUp(product.depth(), tile.chunksPerStep() * chunk * shape.slices),
            convertsFirst(product, tile) ? product.channels() % chunk != 0 : !product.hasChunks(chunk)};
}

double conversionTime(const Device& device, const Product& product, const Tile& tile) {
    const PassCost pass = passCostFor(device);
    return convertsFirst(product, tile) ? pass.launch + pass.perElement * product.left.count() : 0;
}

/// Of the depthwise convolution that follows.
double patchTime(const Device& device, const Product& product, const Tile& tile, const TileWork& work) {
    if (!product.patches)
        return 0;
    const Patches::Pair outputs = product.patches->cut(tile.shape.m)->outputs;
    return passCostFor(device).perTap * work.groupsPerUnit * outputs[0] * outputs[1] * tile.shape.n *
           product.patches->window.taps();
}

bool canRun(const Device& device, const Product& product, const Tile& tile) {
    if (tile.rightPlanes() == 2 && !product.right.isConstant())
        return false;
    if (!product.patches)
        return true;
    const std::optional<Patches::Cut> cut = product.patches->cut(tile.shape.m);
    return cut && int64_t{product.out.shape[2]} * cut->count() * tile.shape.m <= maxElements &&
           tile.fits(device, product.patches->window.taps());
}

std::string describe(const Tile& tile) {
    const TileShape& shape = tile.shape;
    return cv::format("%s/%dx%dx%d/%dx%d/%d", nameOf(tile.family), shape.m, shape.n, shape.k, shape.partM, shape.partN,
                      shape.slices);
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

std::multimap<double, Tile> rankTiles(const Plan& plan, const Product& product) {
    const Device& device = plan.device();
    std::multimap<double, Tile> ranking;
    for (const Family family : familiesFor(plan, product)) {
        for (const Tile& tile : tilesFor(device, family)) {
            if (!canRun(device, product, tile))
                continue;
            const TileWork work = workOf(device, product, tile);
            ranking.emplace(tile.cost.timeOf(work) + conversionTime(device, product, tile) +
                                patchTime(device, product, tile, work),
                            tile);
        }
    }
    return ranking;
}

} // namespace

double leastTimeOf(const Plan& plan, const Product& product) {
    for (const auto& [time, tile] : rankTiles(plan, product))
        if (plan.unfit.count(describe(tile)) == 0)
            return time;
    return INFINITY;
}

Tile chooseTile(Plan& plan, const Product& product, const Epilogue& epilogue) {
    const Device& device = plan.device();
    const std::multimap<double, Tile> ranking = rankTiles(plan, product);
    Choice choice{describe(plan, product, epilogue), {}};
    for (const auto& [time, tile] : ranking) {
        const TileWork work = workOf(device, product, tile);
        choice.candidates.push_back(describe(tile));
        choice.work.push_back(
            cv::format("%.0f %d %d %.0f", work.groupsPerUnit, work.steps, work.gathers, time - tile.cost.timeOf(work)));
    }
    return std::next(ranking.begin(), static_cast<ptrdiff_t>(plan.choose(std::move(choice))))->second;
}

} // namespace ocl4dnn
