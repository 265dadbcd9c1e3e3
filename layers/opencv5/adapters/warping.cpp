#include "ocl4dnn/ops/warping.hpp"
#include "layers/opencv5/adapters/adapters.hpp"

namespace ocl4dnn::adapters {
namespace {

void planGridSampleLayer(Plan& plan, const LayerView& layer) {
    const std::string mode = layer.word("mode", "linear");
    const std::string padding = layer.word("padding_mode", "zeros");
    GridSample how;
    how.mode = mode == "nearest"                      ? GridSample::Mode::Nearest
               : mode == "cubic" || mode == "bicubic" ? GridSample::Mode::Cubic
                                                      : GridSample::Mode::Linear;
    how.padding = padding == "border"       ? GridSample::Padding::Border
                  : padding == "reflection" ? GridSample::Padding::Reflection
                                            : GridSample::Padding::Zeros;
    how.alignsCorners = layer.params.get<bool>("align_corners", false);
    planGridSample(plan, how, layer.floatInput(0), layer.floatInput(1), layer.output());
}

/// The product of each position's homogeneous coordinates, last axis first, with the matrices.
void lowerAffineGrid(Graph& graph, const LayerView& layer) {
    const Shape& shape = layer.output().shape;
    const int axes = shape.back();
    const bool alignsCorners = layer.params.get<bool>("align_corners", false);
    cv::Mat_<float> points(elementCount(shape, 1, axes + 1), axes + 1, 1.0F);
    for (int point = 0; point < points.rows; ++point) {
        for (int axis = 0, rest = point; axis < axes; rest /= shape[axes - axis++]) {
            const int size = shape[axes - axis];
            const int index = rest % size;
            points(point, axis) = static_cast<float>(alignsCorners ? 2.0 * index / std::max(size - 1, 1) - 1
                                                                   : (2.0 * index + 1) / size - 1);
        }
    }
    graph.add(MatMul{Tensor::constant(points), layer.floatInput().transposed(),
                     layer.output().reshaped({shape[0], points.rows, axes})});
}

void planRoiAlignLayer(Plan& plan, const LayerView& layer) {
    RoiAlign problem{layer.floatInput(0), layer.floatInput(1), layer.input(2), layer.output()};
    problem.findsMaximum = layer.word("mode", "avg") == "max";
    problem.shiftsByHalfAPixel = layer.word("coordinate_transformation_mode", "half_pixel") == "half_pixel";
    problem.samples = layer.params.get<int>("sampling_ratio", 0);
    problem.scale = layer.params.get<float>("spatial_scale", 1);
    planRoiAlign(plan, problem);
}

} // namespace

const Adapter gridSample{routine<planGridSampleLayer>};
const Adapter affineGrid = Adapter{lowerAffineGrid}.knowing({1});
const Adapter roiAlign{routine<planRoiAlignLayer>};

} // namespace ocl4dnn::adapters
