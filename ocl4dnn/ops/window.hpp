#pragma once

#include "ocl4dnn/ops/formula.hpp"
#include "ocl4dnn/ops/walk.hpp"

#include <array>

namespace ocl4dnn {

/// A sliding window over depth, height and width. Fewer axes use the last ones.
/// The output's size says how far it slides, so only the leading padding is needed.
struct Window {
    using Triple = std::array<int, 3>;
    static constexpr int longestStrip = 8;
    Triple size{1, 1, 1};
    Triple stride{1, 1, 1};
    Triple dilation{1, 1, 1};
    Triple pad{0, 0, 0};

    int taps() const { return size[0] * size[1] * size[2]; }

    /// How many input positions, padding included, `outputs` steps cover.
    int64_t extent(int axis, int outputs) const {
        return int64_t{outputs - 1} * stride[axis] + int64_t{size[axis] - 1} * dilation[axis] + 1;
    }

    /// How many rows of the output one work-item computes, where this window is compiled in.
    /// Longer strips load less, but leave fewer work-items.
    int stripLength(const Shape& out, int computeUnits) const {
        const int outputsPerUnit = elementCount(out) / computeUnits;
        const int rows = spatial(out)[1];
        if (stride[1] > 2 || outputsPerUnit < 2048 || rows < 4)
            return 1;
        return outputsPerUnit >= 16384 && rows >= 24 && taps() <= 9 ? longestStrip : 4;
    }

    /// The spatial sizes of an [image][channel][...] shape.
    static Triple spatial(const Shape& shape) {
        CV_CheckGE(static_cast<int>(shape.size()), 3, "a window needs a spatial axis");
        CV_CheckLE(static_cast<int>(shape.size()), 5, "a window has three spatial axes at most");
        Triple sizes{1, 1, 1};
        std::copy_backward(shape.begin() + 2, shape.end(), sizes.end());
        return sizes;
    }

    /// An [image][channel][...] shape with one axis of pixels.
    static Shape flat(const Shape& shape) {
        return {shape[0], shape[1], elementCount(shape, 2, static_cast<int>(shape.size()))};
    }

    /// [image][channel][...] as [batch][batch][image][pixel][channel], with the groups as the inner batch.
    static Tensor byPixel(const Tensor& images, int groups = 1) {
        const Shape size = flat(images.shape);
        return images.reshaped({1, size[0], groups, size[1] / groups, size[2]}).permuted({0, 2, 1, 4, 3});
    }

    /// Whether columns are contiguous, rather than channels.
    static bool hasPlanes(const Tensor& images) { return images.stride(-1) == 1 && images.size(-1) > 1; }

    /// The output's pixels must be evenly spaced.
    WindowParams params(const Tensor& in, const Tensor& out) const {
        WindowParams params{};
        params.channels = divisor(out.shape[1]);
        for (int axis = 0; axis < 3; ++axis) {
            params.out_size[axis] = divisor(spatial(out.shape)[axis]);
            params.in_size[axis] = spatial(in.shape)[axis];
            params.size[axis] = size[axis];
            params.stride[axis] = stride[axis];
            params.dilation[axis] = dilation[axis];
            params.pad[axis] = pad[axis];
            params.in_stride[axis] = spatial(in.strides)[axis];
        }
        params.in_image_stride = in.strides[0];
        params.in_channel_stride = in.strides[1];
        params.out = stridesOf(byPixel(out));
        return params;
    }
};

} // namespace ocl4dnn
