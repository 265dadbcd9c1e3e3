// Boxes, constants, and the layers that stay on the host.
#include "layers/adapters/adapters.hpp"
#include "ocl4dnn/ops/region.hpp"

#include <cmath>

namespace ocl4dnn::adapters {
namespace {

constexpr const char* selectsBoxes = "box selection stays with OpenCV";

/// It stays FP32 on the FP16 target, like any other weights.
Tensor constantBlob(const LayerView& layer) {
    const cv::Mat& given = layer.facts->blobs.at(0);
    const int depth = isFloat(layer.output().type) ? CV_32F : depthOf(layer.output().type);
    if (given.depth() == depth)
        return layer.blob(0);
    cv::Mat converted;
    given.convertTo(converted, depth);
    return Tensor::constant(converted);
}

/// The boxes depend on shapes alone. A new layer computes them, as OpenCV's keeps its steps from the first size.
Tensor priorBoxes(const LayerView& layer) {
    std::vector<cv::Mat> inputs;
    inputs.reserve(layer.inputs.size());
    for (const Tensor& input : layer.inputs)
        inputs.emplace_back(input.shape, CV_32F);
    std::vector<cv::Mat> outputs{cv::Mat(layer.output().shape, CV_32F)};
    std::vector<cv::Mat> internals;
    const cv::Ptr<cv::dnn::Layer> generator = cv::dnn::PriorBoxLayer::create(layer.params);
    generator->finalize(cv::InputArrayOfArrays(inputs), cv::OutputArrayOfArrays(outputs));
    generator->forward(inputs, outputs, internals);
    return Tensor::constant(outputs[0]);
}

float suppressionThreshold(const cv::dnn::Layer& layer) {
    return dynamic_cast<const cv::dnn::RegionLayer&>(layer).nmsThreshold;
}

void planRegionLayer(Plan& plan, const LayerView& layer) {
    if (suppressionThreshold(*layer.facts->layer) > 0)
        throw Unsupported(std::string(selectsBoxes) + ", and nms_threshold is above zero");
    const cv::dnn::LayerParams& params = layer.params;
    Region problem;
    problem.in = layer.floatInput();
    problem.anchors = layer.blob(0);
    problem.out = layer.output();
    problem.classes = params.get<int>("classes");
    // A second input is the image, to whose size the anchors refer. Otherwise they count cells.
    const Shape& sizes = layer.inputs.back().shape;
    requireEqual("an input's rank", static_cast<int>(sizes.size()), "the rank that Region takes", 4);
    problem.imageSize = layer.inputCount() > 1 ? cv::Size(sizes[3], sizes[2]) : cv::Size(sizes[2], sizes[1]);
    problem.threshold = params.get<float>("thresh", 0.2F);
    problem.centreScale = params.get<float>("scale_x_y", 1);
    problem.softmax = params.get<bool>("softmax", false);
    const int newCoordinates = params.get<int>("new_coords", 0);
    if (newCoordinates != 0 && newCoordinates != 1)
        reject(cv::format("new_coords is %d, but must be 0 or 1", newCoordinates));
    problem.activated = newCoordinates == 1;
    problem.leastObjectness = params.get<int>("classfix", 0) != -1 ? -INFINITY
                              : problem.activated                  ? problem.threshold
                                                                   : 0.5F;
    planRegion(plan, problem);
}

/// OpenCV's code joins the inputs as though there were one image.
void checkAccum(Graph& /*graph*/, const LayerView& layer) {
    const int joined = layer.inputCount() - (layer.word("have_reference", "false") == "true" ? 1 : 0);
    refuseIf(joined > 1 && layer.input().shape[0] > 1, "a batch of several images", "run one at a time");
    throw Unsupported(noKernelReason);
}

} // namespace

const Adapter accum{checkAccum};
const Adapter constant{nullptr, 0, constantBlob};
const Adapter priorBox{nullptr, 0, priorBoxes};
const Adapter region{routine<planRegionLayer>, 0, nullptr, nullptr, suppressionThreshold};
const Adapter boxSelection{[](Graph&, const LayerView&) { throw Unsupported(selectsBoxes); }};
const Adapter hostOnly{};
const Adapter random{nullptr, Adapter::IsRandom};

} // namespace ocl4dnn::adapters
