#include "layers/adapters/onnx_windows.hpp"

#include <numeric>

namespace ocl4dnn::adapters {
namespace {

using Triple = Window::Triple;

/// The values of an attribute for each spatial axis, from number `first` on.
Triple attribute(const LayerView& layer, const char* key, int fallback, size_t first = 0) {
    const std::vector<int> values = layer.integers(key);
    const size_t axes = layer.input().shape.size() - 2;
    Triple triple{fallback, fallback, fallback};
    if (values.size() >= first + axes)
        std::copy_n(values.begin() + static_cast<ptrdiff_t>(first), axes, triple.end() - axes);
    return triple;
}

Triple trailingPads(const LayerView& layer) {
    return attribute(layer, "pad", 0, layer.input().shape.size() - 2);
}

Shape withSpatialSizes(Shape shape, const Triple& sizes) {
    std::copy(sizes.end() - (shape.size() - 2), sizes.end(), shape.begin() + 2);
    return shape;
}

bool padsLower(const LayerView& layer) {
    return layer.params.has("pads_lower") || layer.word("auto_pad", "") == "same_lower";
}

/// Of the total padding that auto_pad or output_shape call for.
int leadingShare(int total, bool takesTheOddOne) {
    return (total + (takesTheOddOne ? 1 : 0)) / 2;
}

/// Sets the padding at both ends, and returns the output's sizes.
Triple slide(const LayerView& layer, Window& window, Triple& padEnd) {
    // OpenCV 4's importer sets ceil_mode wherever there is auto_pad, which makes it idle.
    const bool roundsUp = !layer.params.has("pad_mode") && layer.params.get<bool>("ceil_mode", false);
    const Triple in = Window::spatial(layer.input().shape);
    const std::string mode = layer.word("pad_mode", "");
    window.dilation = attribute(layer, "dilation", 1);
    window.pad = mode.empty() ? attribute(layer, "pad", 0) : Triple{};
    padEnd = mode.empty() ? trailingPads(layer) : Triple{};
    Triple out{};
    for (int axis = 0; axis < 3; ++axis) {
        const int stride = window.stride[axis];
        if (mode == "same") {
            out[axis] = divideUp(in[axis], stride);
            const int total = std::max(static_cast<int>(window.extent(axis, out[axis])) - in[axis], 0);
            window.pad[axis] = leadingShare(total, padsLower(layer));
            padEnd[axis] = total - window.pad[axis];
            continue;
        }
        const int room = in[axis] + window.pad[axis] + padEnd[axis] - static_cast<int>(window.extent(axis, 1));
        out[axis] = room < 0 ? 0 : (roundsUp ? divideUp(room, stride) : room / stride) + 1;
        // No window starts in the trailing padding.
        if (roundsUp && (out[axis] - 1) * stride >= in[axis] + window.pad[axis])
            --out[axis];
    }
    return out;
}

/// The same for a transposed convolution.
Triple spread(const LayerView& layer, Window& window) {
    const Triple in = Window::spatial(layer.input().shape);
    const bool isSame = layer.word("pad_mode", "") == "same";
    const size_t given = layer.integers("output_shape").size();
    const Triple wanted = attribute(layer, "output_shape", 1, given - std::min(given, layer.input().shape.size() - 2));
    const Triple extra = attribute(layer, given > 0 ? "output_padding" : "adj", 0);
    const Triple padEnd = trailingPads(layer);
    window.pad = attribute(layer, "pad", 0);
    Triple out{};
    for (int axis = 0; axis < 3; ++axis) {
        const int full = static_cast<int>(window.extent(axis, in[axis])) + extra[axis];
        out[axis] = given > 0 ? wanted[axis]
                    : isSame  ? in[axis] * window.stride[axis]
                              : full - window.pad[axis] - padEnd[axis];
        if (given > 0 || isSame)
            window.pad[axis] = leadingShare(std::max(full - out[axis], 0), !isSame || padsLower(layer));
    }
    return out;
}

void requireSpread(const LayerView& layer, Convolution& convolution) {
    const Triple out = spread(layer, convolution.window);
    const bool isDilated = convolution.window.dilation != Triple{1, 1, 1};
    requireShape(convolution.out, withSpatialSizes(convolution.out.shape, out),
                 layer.params.has("output_shape")       ? "output_shape"
                 : layer.word("pad_mode", "") == "same" ? "auto_pad"
                 : isDilated                            ? "dilations"
                                                        : "these pads",
                 isDilated ? "put zeros between the weights instead"
                           : "give equal pads at both ends, and output_padding");
}

} // namespace

OnnxWindow onnxWindow(const LayerView& layer, const Shape& size, bool isTransposed) {
    const Tensor& in = layer.input();
    if (in.rank() < 3 || in.rank() > 5)
        throw Unsupported("the input has no spatial axis, or more than three");
    requireEqual("the window's rank", static_cast<int>(size.size()), "the input's number of spatial axes",
                 in.rank() - 2);
    OnnxWindow result{{{1, 1, 1}, attribute(layer, "stride", 1), attribute(layer, "dilation", 1)}};
    Window& window = result.window;
    std::copy_backward(size.begin(), size.end(), window.size.end());
    for (const Triple& values : {window.size, window.stride, window.dilation})
        if (*std::min_element(values.begin(), values.end()) < 1)
            reject("the window's sizes, strides and dilations must be positive");
    const Triple out = isTransposed ? spread(layer, window) : slide(layer, window, result.padEnd);
    result.output = withSpatialSizes(in.shape, out);
    if (*std::min_element(out.begin(), out.end()) < 1)
        reject("the window does not fit the padded input");
    return result;
}

void followOnnx(const LayerView& layer, Pooling& pooling) {
    refuseIf(layer.params.get<bool>("channels_last", false), "channels_last=1",
             "export the model with its channels first");
    refuseIf(pooling.indices && layer.params.get<bool>("storage_order", false), "storage_order=1",
             "count the indices by rows");
    if (layer.params.get<bool>("global_pooling", false))
        return;
    pooling.countsPadding = layer.params.get<bool>("count_include_pad", false);
    const Triple size = slide(layer, pooling.window, pooling.padEnd);
    const bool isDilated = pooling.window.dilation != Triple{1, 1, 1};
    requireShape(pooling.out, withSpatialSizes(pooling.out.shape, size),
                 isDilated ? "dilations" : "this ceil_mode or auto_pad",
                 isDilated ? "pool strided Slices instead" : "give pads with which the windows end at the edge");
}

void followOnnx(const LayerView& layer, Convolution& convolution) {
    if (convolution.isTransposed)
        return requireSpread(layer, convolution);
    Triple padEnd{};
    const Triple size = slide(layer, convolution.window, padEnd);
    requireShape(convolution.out, withSpatialSizes(convolution.out.shape, size), "these pads",
                 "pad with a node of its own");
}

Tensor planeStarts(const Shape& images) {
    // Floats count exactly up to here.
    refuseIf(elementCount(images) > 1 << 24, "the output Indices of more than 2^24 elements", "run a smaller batch");
    cv::Mat_<float> starts(1, images[0] * images[1]);
    std::iota(starts.begin(), starts.end(), 0.0F);
    Shape shape(images.size(), 1);
    std::copy_n(images.begin(), 2, shape.begin());
    return Tensor::constant(starts * elementCount(images, 2, static_cast<int>(images.size()))).reshaped(shape);
}

} // namespace ocl4dnn::adapters
