#include "ocl4dnn/ops/product_choice.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <cmath>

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
    if (device.mma && settings.floatKernel != FloatKernel::Portable && product.left.type == Type::F32 &&
        product.right.type == Type::F32) {
        if (settings.precision != Precision::Fp32)
            families.push_back(Family::Tf32);
        else if (product.depth() >= leastSplitProductDepth &&
                 (device.fastTf32 || settings.floatKernel == FloatKernel::Mma))
            families.push_back(Family::Tf32x3);
        if (settings.precision == Precision::Fp16 && product.out.shape[0] == 1)
            families.push_back(Family::Half);
    }
    const auto hasNoTile = [&](Family family) { return tilesFor(device, family).empty(); };
    if (std::all_of(families.begin(), families.end(), hasNoTile))
        families.push_back(Family::Fma);
    return families;
}

double tileCount(const Product& product, const TileShape& shape) {
    return 1.0 * divideUp(product.rows(), shape.m) * divideUp(product.columns(), shape.n) * product.batches();
}

bool gathers(const Product& product) {
    return !product.isPointwise() || product.out.shape[4] % 4 != 0;
}

/// The elements that are converted to halves on every run, and the launches that do it.
std::pair<double, int> packingWork(const Product& product) {
    // A strided window of one pixel packs only what it reads.
    const double right = product.window.taps() == 1 ? 1.0 * product.batches() * product.channels() * product.columns()
                                                    : product.right.count();
    const bool packsLeft = !product.left.isConstant();
    const bool packsRight = !product.right.isConstant();
    return {(packsLeft ? product.left.count() : 0) + (packsRight ? right : 0), packsLeft + packsRight};
}

/// perf/fit_tiles.py fits the tables to this same formula.
double estimateTime(const Device& device, const Product& product, const ProductKernel& kernel, SplitCost extra) {
    const TileCost& cost = kernel.tile.cost;
    const double groupsPerUnit =
        std::ceil(tileCount(product, kernel.tile.shape) * kernel.splits() / device.computeUnits);
    const double steps = divideUp(kernel.depthPerSplit, kernel.tile.shape.k) * (gathers(product) ? cost.gather : 1);
    const double busy = groupsPerUnit * (steps * cost.busyStep + cost.busyEnds);
    const double idle = std::ceil(groupsPerUnit / cost.resident) * (steps * cost.idleStep + cost.idleEnds);
    double time = std::hypot(busy, idle);
    if (kernel.splits() > 1)
        time += extra.launch + extra.perPartialSum * kernel.splits() * product.out.count();
    if (kernel.tile.family == Family::Half) {
        const auto [elements, launches] = packingWork(product);
        time += launches * extra.launch + extra.perPartialSum * elements;
    }
    return time;
}

void addSplits(const Device& device, const Product& product, const Tile& tile, std::vector<ProductKernel>& kernels) {
    const int unit = readsChunks(tile.family) ? chunkLength(tile.family) : 1;
    const int folded = foldedTaps(product, tile.family);
    const int depth = divideUp(product.channels() * folded, unit) * (product.window.taps() / folded);
    kernels.push_back({tile, depth, depth});
    // Int8 sums are never split: the parts would be an int32 tensor in memory and a second launch.
    if (product.right.type == Type::I8)
        return;
    const double capacity = 3.0 * device.computeUnits * tile.cost.resident;
    for (const int splits : {2, 3, 4, 6, 8, 12, 16, 24, 32, 64}) {
        const int depthPerSplit = divideUp(divideUp(depth, splits), tile.shape.k) * tile.shape.k;
        if (depthPerSplit < leastSplitProductDepth || tileCount(product, tile.shape) * splits > capacity)
            break;
        if (depthPerSplit < kernels.back().depthPerSplit)
            kernels.push_back({tile, depth, depthPerSplit});
    }
}

std::string describe(const ProductKernel& kernel) {
    const TileShape& shape = kernel.tile.shape;
    return cv::format("%s/%dx%dx%d/%dx%d/%d", nameOf(kernel.tile.family), shape.m, shape.n, shape.k, shape.partM,
                      shape.partN, kernel.splits());
}

std::vector<Family> familiesFor(const Plan& plan, const Product& product) {
    if (product.right.type == Type::I8)
        return {int8Family(plan.device(), plan.settings().int8Kernel)};
    return floatFamilies(plan.device(), plan.settings(), product);
}

/// With their estimated times, fastest first.
std::vector<std::pair<double, ProductKernel>> rankKernels(const Plan& plan, const Product& product) {
    const Device& device = plan.device();
    std::vector<ProductKernel> kernels;
    for (const Family family : familiesFor(plan, product))
        for (const Tile& tile : tilesFor(device, family))
            addSplits(device, product, tile, kernels);
    const SplitCost extra = splitCostFor(device);
    std::vector<std::pair<double, ProductKernel>> ranking;
    ranking.reserve(kernels.size());
    for (const ProductKernel& kernel : kernels)
        ranking.emplace_back(estimateTime(device, product, kernel, extra), kernel);
    std::stable_sort(ranking.begin(), ranking.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    return ranking;
}

} // namespace

std::string describeProduct(const Plan& plan, const Product& product, const Epilogue& epilogue) {
    std::string text = "product";
    for (const Family family : familiesFor(plan, product))
        text += std::string(" ") + nameOf(family);
    text += cv::format(" types=%s,%s,%s batches=%d rows=%d columns=%d channels=%d gathers=%d addend=%d variable=%d%d",
                       nameOf(product.left.type), nameOf(product.right.type), nameOf(product.out.type),
                       product.batches(), product.rows(), product.columns(), product.channels(), gathers(product),
                       static_cast<bool>(epilogue.addend), !product.left.isConstant(), !product.right.isConstant());
    const auto list = [](const Window::Triple& values) { return toString({values.begin(), values.end()}); };
    const Window& window = product.window;
    return text + " out=" + list(product.outSize) + " window=" + list(window.size) + " stride=" + list(window.stride) +
           " dilation=" + list(window.dilation) + " pad=" + list(window.pad);
}

double estimateProductTime(const Plan& plan, const Product& product) {
    const auto ranking = rankKernels(plan, product);
    return ranking.empty() ? HUGE_VAL : ranking[0].first;
}

ProductKernel chooseProductKernel(Plan& plan, const Product& product, const Epilogue& epilogue) {
    const auto ranking = rankKernels(plan, product);
    Choice choice{describeProduct(plan, product, epilogue), {}};
    for (const auto& [time, kernel] : ranking)
        choice.candidates.push_back(describe(kernel));
    return ranking[plan.choose(std::move(choice))].second;
}

} // namespace ocl4dnn
