// ONNX's Resize, on any axes.
#include "layers/adapters/onnx_resizing.hpp"
#include "layers/opencv5/adapters/adapters.hpp"
#include "ocl4dnn/ops/sampling.hpp"

#include <numeric>

namespace ocl4dnn::adapters {
namespace {

struct ResizedAxis {
    int in;
    int out;
    float scale = 1;
    /// Of tf_crop_and_resize.
    double start = 0;
    double end = 1;
};

bool cropsFirst(const LayerView& layer) {
    return layer.word("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

/// What the layer is to resize, from its inputs or from the parameters that the importer has made of them.
struct ResizeRequest {
    std::vector<int> axes;
    std::vector<double> scales;
    std::vector<int> sizes;
    std::vector<double> region;

    explicit ResizeRequest(const LayerView& layer) : axes(layer.integers("axes")) {
        const cv::dnn::LayerParams& params = layer.params;
        const int rank = layer.input().rank();
        if (axes.empty()) {
            axes.resize(rank);
            std::iota(axes.begin(), axes.end(), 0);
        }
        for (int& axis : axes)
            axis = layer.axis(axis);
        if (layer.inputCount() > 1) {
            scales = layer.known(layer.inputCount() == 2 ? 1 : 2);
            sizes = layer.knownIntegers(3);
            region = cropsFirst(layer) ? layer.known(1) : region;
            return;
        }
        if (params.has("all_scales") || params.has("all_sizes")) {
            const auto wide = [](const std::vector<float>& values) {
                return std::vector<double>(values.begin(), values.end());
            };
            scales = wide(layer.reals("all_scales"));
            sizes = layer.integers("all_sizes");
            region = cropsFirst(layer) ? wide(layer.reals("roi")) : region;
            return;
        }
        // The importer keeps only the last two.
        const std::string cure = "load the model with ocl4dnn::readNet()";
        refuseIf(cropsFirst(layer), "tf_crop_and_resize with constant scales or sizes", cure);
        refuseIf(layer.word("keep_aspect_ratio_policy", "stretch") != "stretch", "keep_aspect_ratio_policy", cure);
        axes.erase(axes.begin(), axes.end() - std::min(rank == 4 ? 2 : 1, static_cast<int>(axes.size())));
        if (params.has("zoom_factor_x"))
            scales = {params.get<double>("zoom_factor_y"), params.get<double>("zoom_factor_x")};
        else
            sizes = rank == 4 ? std::vector{params.get<int>("height"), params.get<int>("width")}
                              : std::vector{params.get<int>("width")};
    }
};

std::vector<ResizedAxis> resizedAxes(const LayerView& layer) {
    const ResizeRequest request(layer);
    const size_t count = request.axes.size();
    requireEqual("the number of scales or sizes", static_cast<int>(request.scales.size() + request.sizes.size()),
                 "that of axes", static_cast<int>(count));
    std::vector<ResizedAxis> all;
    for (const int size : layer.input().shape)
        all.push_back({size, size});
    std::vector<float> scales(request.scales.begin(), request.scales.end());
    for (size_t i = 0; i < request.sizes.size(); ++i)
        scales.push_back(static_cast<float>(request.sizes[i]) / static_cast<float>(all[request.axes[i]].in));
    const std::string policy = request.sizes.empty() ? "stretch" : layer.word("keep_aspect_ratio_policy", "stretch");
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    for (size_t i = 0; i < count; ++i) {
        ResizedAxis& axis = all[request.axes[i]];
        axis.scale = policy == "stretch" ? scales[i] : policy == "not_larger" ? *least : *most;
        const float length = axis.scale * static_cast<float>(axis.in);
        if (!(length >= 0 && length < static_cast<float>(maxElements)))
            reject(cv::format("the scale %g is out of range", axis.scale));
        axis.out = request.sizes.empty() ? static_cast<int>(length)
                   : policy == "stretch" ? request.sizes[i]
                                         : static_cast<int>(std::round(length));
        if (request.region.size() == 2 * count) {
            axis.start = request.region[i];
            axis.end = request.region[count + i];
        }
    }
    return all;
}

Shape resizedShape(const LayerView& layer) {
    Shape shape;
    for (const ResizedAxis& axis : resizedAxes(layer))
        shape.push_back(axis.out);
    return shape;
}

class Resampler {
public:
    explicit Resampler(const LayerView& layer)
        : reach_(layer.word("interpolation", "") == "nearest" ? 0
                 : layer.word("interpolation", "") == "cubic" ? 2
                                                              : 1),
          resizing_(layer, layer.params.get<int>("opset", layer.inputCount() == 2 ? 10 : 11) >= 11, reach_ == 0),
          crops_(cropsFirst(layer)), antialiases_(layer.params.get<bool>("antialias", false) && reach_ > 0),
          excludesOutside_(layer.params.get<bool>("exclude_outside", false)),
          cubic_(layer.params.get<double>("cubic_coeff_a", -0.75)) {}

    bool isLinear() const { return reach_ == 1; }
    /// Whether two neighbours at most make each value.
    bool isPlain(const ResizedAxis& axis) const { return reach_ < 2 && !crops_ && !(antialiases_ && axis.scale < 1); }
    double source(const ResizedAxis& axis, int position) const {
        return resizing_.source(position, axis.scale, axis.in, axis.out);
    }

    /// As planResample() takes them.
    cv::Mat taps(const ResizedAxis& axis) const {
        const double squeeze = antialiases_ ? std::min<double>(axis.scale, 1) : 1;
        const int radius = static_cast<int>(std::ceil(reach_ / squeeze));
        cv::Mat_<cv::Vec2f> table(axis.out, std::max(2 * radius, 1), cv::Vec2f());
        for (int position = 0; position < axis.out; ++position) {
            const double share = axis.out > 1 ? position / (axis.out - 1.0) : 0.5;
            const double cropped = (axis.start + share * (axis.end - axis.start)) * (axis.in - 1);
            if (crops_ && (cropped < 0 || cropped > axis.in - 1)) {
                table(position, 0)[0] = -1;
                continue;
            }
            const double centre =
                crops_ ? resizing_.rounded(static_cast<float>(cropped), axis.scale) : source(axis, position);
            double total = 0;
            for (int tap = 0; tap < table.cols; ++tap) {
                const int index = cvFloor(centre) + tap - std::max(radius - 1, 0);
                const int inside = std::clamp(index, 0, axis.in - 1);
                const bool isExcluded = excludesOutside_ && reach_ > 0 && index != inside;
                const double weight = isExcluded ? 0 : weightAt(std::abs(index - centre) * squeeze);
                table(position, tap) = {static_cast<float>(inside), static_cast<float>(weight)};
                total += weight;
            }
            for (int tap = 0; tap < table.cols; ++tap)
                table(position, tap)[1] /= static_cast<float>(total);
        }
        return table.reshape(1);
    }

private:
    double weightAt(double x) const {
        if (reach_ < 2)
            return reach_ == 0 ? 1 : std::max(1 - x, 0.0);
        return x <= 1  ? ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1
               : x < 2 ? (((x - 5) * x + 8) * x - 4) * cubic_
                       : 0;
    }

    /// How many neighbours on each side count.
    int reach_;
    OnnxResizing resizing_;
    bool crops_;
    bool antialiases_;
    bool excludesOutside_;
    double cubic_;
};

void lowerOnnxResize(Graph& graph, const LayerView& layer) {
    const std::vector<ResizedAxis> axes = resizedAxes(layer);
    const Resampler resampler(layer);
    const auto stays = [](const ResizedAxis& axis) {
        return axis.in == axis.out && axis.scale == 1 && axis.start == 0 && axis.end == 1;
    };
    Tensor in = layer.input();
    if (std::all_of(axes.begin(), axes.end(), stays))
        return graph.assign(layer.output(), in);
    if (axes.size() == 4 && stays(axes[0]) && stays(axes[1]) && resampler.isPlain(axes[2]) &&
        resampler.isPlain(axes[3])) {
        const auto plan = [=](Plan& target, const auto& inputs, const auto& outputs) {
            const auto source = [&](int axis, int position) { return resampler.source(axes[axis], position); };
            planResize(target, inputs[0], resampler.isLinear(), source, outputs[0]);
        };
        return graph.add(Routine{"Resize", {in}, layer.outputs, plan, true});
    }
    if (!isFloat(in.type) && layer.word("interpolation", "") != "nearest")
        throw Unsupported("this kind of resizing takes floats");
    const auto outside = layer.params.get<float>("extrapolation_value", 0);
    for (int axis = 0; axis < in.rank(); ++axis) {
        if (stays(axes[axis]))
            continue;
        Shape shape = in.shape;
        shape[axis] = axes[axis].out;
        const Tensor out = graph.addValue(shape, in.type);
        const auto plan = [=, taps = resampler.taps(axes[axis])](Plan& target, const auto& inputs,
                                                                 const auto& outputs) {
            planResample(target, inputs[0], axis, taps, outside, outputs[0]);
        };
        graph.add(Routine{"Resize", {std::exchange(in, out)}, {out}, plan, true});
    }
    graph.assign(layer.output(), in);
}

} // namespace

const Adapter onnxResize = Adapter{lowerOnnxResize}.knowing({1, 2, 3}).shapedBy(resizedShape);

} // namespace ocl4dnn::adapters
