#include "layers/adapters/adapters.hpp"
#include "layers/adapters/onnx_resizing.hpp"
#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/sampling.hpp"

namespace ocl4dnn::adapters {
namespace {

bool isLinear(const LayerView& layer) {
    const std::string interpolation = layer.params.type == "Interp" ? "bilinear" : layer.word("interpolation", "");
    if (interpolation != "nearest" && interpolation != "bilinear" && interpolation != "opencv_linear")
        throw Unsupported("no kernel has the interpolation " + interpolation);
    return interpolation != "nearest";
}

/// Each mode rounds as OpenCV's does, since a nearest pixel can differ on the last bit.
ResizeSource openCVsSource(const LayerView& layer) {
    const bool linear = isLinear(layer);
    const bool alignsCorners = layer.params.type == "Interp" || layer.params.get<bool>("align_corners", false);
    const bool isCentred =
        layer.word("interpolation", "") == "opencv_linear" || layer.params.get<bool>("half_pixel_centers", false);
    return [=, in = layer.input().shape, out = layer.output().shape](int axis, int position) -> double {
        const int corner = alignsCorners && out[axis] > 1 ? 1 : 0;
        const float step = static_cast<float>(in[axis] - corner) / static_cast<float>(out[axis] - corner);
        const float scaled = static_cast<float>(position) * step;
        const double exactStep = 1 / (static_cast<double>(out[axis]) / in[axis]);
        if (linear)
            return isCentred ? (position + 0.5) * exactStep - 0.5 : scaled;
        return isCentred ? scaled + 0.5F * step : alignsCorners ? std::round(scaled) : position * exactStep;
    };
}

ResizeSource onnxSource(const LayerView& layer, bool hasModes) {
    const Shape in = layer.input().shape;
    const Shape out = layer.output().shape;
    const bool linear = isLinear(layer);
    const std::array scales{
        layer.params.get<float>("zoom_factor_y", static_cast<float>(out[2]) / static_cast<float>(in[2])),
        layer.params.get<float>("zoom_factor_x", static_cast<float>(out[3]) / static_cast<float>(in[3]))};
    const std::vector<int> axes = layer.integers("axes");
    refuseIf(!axes.empty() && axes != std::vector{0, 1, 2, 3} && axes != std::vector{-4, -3, -2, -1}, "axes",
             "give all four in order");
    refuseIf(linear && layer.params.get<bool>("antialias", false) && std::min(scales[0], scales[1]) < 1, "antialias=1",
             "blur with a convolution first");
    refuseIf(layer.word("keep_aspect_ratio_policy", "stretch") != "stretch", "keep_aspect_ratio_policy",
             "give the final sizes");
    const OnnxResizing resizing(layer, hasModes, !linear);
    return [=](int axis, int position) { return resizing.source(position, scales[axis - 2], in[axis], out[axis]); };
}

ResizeSource sourceFor(const LayerView& layer) {
    const cv::dnn::LayerParams& params = layer.params;
    const bool hasModes = params.get<int>("opset", 0) >= 11 || params.has("coordinate_transformation_mode") ||
                          params.has("nearest_mode") || params.has("width");
    return layer.isOnnx() && (hasModes || params.has("opset")) ? onnxSource(layer, hasModes) : openCVsSource(layer);
}

void planResizeLayer(Plan& plan, const LayerView& layer) {
    // Net runs the layer in place if the size stays.
    const Tensor& in = layer.input();
    planResize(plan, in.shape == layer.output().shape ? denseCopy(plan, in, in.type) : in, isLinear(layer),
               sourceFor(layer), layer.output());
}

/// A second input gives only the size.
void lowerResize(Graph& graph, const LayerView& layer) {
    const Tensor& in = layer.input();
    requireEqual("the input's rank", in.rank(), "the rank that resizing takes", 4);
    const ResizeSource source = sourceFor(layer);
    bool movesNothing = in.shape == layer.output().shape;
    for (const int axis : {2, 3})
        for (int position = 0; position < in.shape[axis] && movesNothing; ++position)
            movesNothing = (isLinear(layer) ? source(axis, position) : std::floor(source(axis, position))) == position;
    if (movesNothing)
        return graph.assign(layer.output(), in);
    lowerRoutine(graph, {layer.facts, {in}, layer.outputs}, planResizeLayer, true);
}

} // namespace

const Adapter resize{lowerResize};

} // namespace ocl4dnn::adapters
