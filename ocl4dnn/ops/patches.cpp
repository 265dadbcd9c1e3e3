#include "ocl4dnn/ops/patches.hpp"

namespace ocl4dnn {
namespace {

struct AxisCut {
    int outputs;
    int extent;
    int count;
};

/// For each number of patches along an axis, the most even cut, for as long as a patch has at most so many pixels.
std::vector<AxisCut> cutsOf(const Patches& patches, int axis, int pixels) {
    const Window& window = patches.window;
    const int size = patches.outSize[axis];
    std::vector<AxisCut> cuts;
    for (int outputs = 1; outputs <= std::min(size, pixels); ++outputs) {
        const int count = divideUp(size, outputs);
        if (divideUp(size, count) != outputs)
            continue;
        // Padding takes no room.
        int64_t extent = 1;
        for (int first = 0; first < size && extent < window.extent(axis + 1, outputs); first += outputs) {
            const int64_t start = int64_t{first} * window.stride[axis + 1] - window.pad[axis + 1];
            const int64_t end = start + window.extent(axis + 1, std::min(outputs, size - first));
            extent = std::max(extent, std::min<int64_t>(end, patches.inSize[axis]) - std::max<int64_t>(start, 0));
        }
        if (extent <= pixels)
            cuts.push_back({outputs, static_cast<int>(extent), count});
    }
    return cuts;
}

} // namespace

std::optional<Patches::Cut> Patches::cut(int pixels) const {
    const auto order = [](const Cut& cut) { return std::pair(cut.count(), cut.extent[0] * cut.extent[1]); };
    const std::vector<AxisCut> widths = cutsOf(*this, 1, pixels);
    std::optional<Cut> best;
    for (const AxisCut& y : cutsOf(*this, 0, pixels)) {
        for (const AxisCut& x : widths) {
            const Cut candidate{{y.outputs, x.outputs}, {y.extent, x.extent}, {y.count, x.count}};
            if (y.extent * x.extent <= pixels && (!best || order(candidate) < order(*best)))
                best = candidate;
        }
    }
    return best;
}

PatchParams Patches::params(const Cut& cut, int tapStride) const {
    PatchParams params{};
    for (int axis = 0; axis < 2; ++axis) {
        params.patches[axis] = divisor(cut.counts[axis]);
        params.outputs[axis] = divisor(cut.outputs[axis]);
        params.in_size[axis] = inSize[axis];
        params.out_size[axis] = outSize[axis];
        params.stride[axis] = window.stride[axis + 1];
        params.dilation[axis] = window.dilation[axis + 1];
        params.pad[axis] = window.pad[axis + 1];
    }
    params.tap_stride = tapStride;
    return params;
}

} // namespace ocl4dnn
