#include "layers/opencv5/host_layers.hpp"

namespace ocl4dnn {
namespace {

using cv::dnn::Layer;

/// An array that is only asked for its shape and type.
cv::Mat hollow(const Operand& operand) {
    static double nothing = 0;
    return operand.isEmpty() ? cv::Mat(operand.shape, operand.type) : cv::Mat(operand.shape, operand.type, &nothing);
}

std::vector<cv::Mat> arraysOf(const std::vector<Operand>& operands) {
    std::vector<cv::Mat> arrays;
    arrays.reserve(operands.size());
    for (const Operand& operand : operands)
        arrays.push_back(operand.values.empty() && operand.shape.dims >= 0 ? hollow(operand) : operand.values);
    return arrays;
}

std::vector<cv::MatShape> matShapesOf(const std::vector<cv::Mat>& arrays) {
    std::vector<cv::MatShape> shapes(arrays.size());
    std::transform(arrays.begin(), arrays.end(), shapes.begin(), std::mem_fn(&cv::Mat::shape));
    return shapes;
}

std::vector<int> typesOf(const std::vector<cv::Mat>& arrays) {
    std::vector<int> types(arrays.size());
    std::transform(arrays.begin(), arrays.end(), types.begin(), std::mem_fn(&cv::Mat::type));
    return types;
}

struct Results {
    std::vector<Operand> outputs;
    std::vector<Operand> internals;
};

Results inferResults(const Layer& layer, const std::vector<cv::Mat>& inputs, int count) {
    std::array<std::vector<cv::MatShape>, 2> resultShapes;
    std::array<std::vector<int>, 2> resultTypes;
    layer.getMemoryShapes(matShapesOf(inputs), count, resultShapes[0], resultShapes[1]);
    layer.getTypes(typesOf(inputs), count, static_cast<int>(resultShapes[1].size()), resultTypes[0], resultTypes[1]);
    std::array<std::vector<Operand>, 2> results;
    for (size_t kind = 0; kind < results.size(); ++kind)
        for (size_t i = 0; i < resultShapes[kind].size(); ++i)
            results[kind].push_back(
                {resultShapes[kind][i], i < resultTypes[kind].size() ? resultTypes[kind][i] : CV_32F});
    requireEqual("the number of outputs", count, "that of the layer", static_cast<int>(results[0].size()));
    return {results[0], results[1]};
}

std::vector<cv::Mat> allocate(const std::vector<Operand>& operands) {
    std::vector<cv::Mat> arrays(operands.size());
    for (size_t i = 0; i < arrays.size(); ++i)
        arrays[i].fit(operands[i].shape, operands[i].type);
    return arrays;
}

std::vector<cv::Mat> forwardLayer(Layer& layer, std::vector<cv::Mat> inputs, size_t count) {
    std::vector<cv::Mat> outputs(count);
    std::vector<cv::Mat> internals;
    if (!layer.dynamicOutputShapes()) {
        const Results results = inferResults(layer, inputs, static_cast<int>(count));
        outputs = allocate(results.outputs);
        internals = allocate(results.internals);
    }
    // The same fields as OpenCV's engine keeps, which also runs a foreign layer.
    if (std::exchange(layer.packedWeightEpoch, layer.weightEpoch) != layer.weightEpoch)
        layer.prepackWeights();
    const std::vector<cv::MatShape> shapes = matShapesOf(inputs);
    const std::vector<int> types = typesOf(inputs);
    if (!layer.finalizedOnce || layer.lastInpShapes != shapes || layer.lastInpTypes != types) {
        layer.finalize(cv::InputArrayOfArrays(inputs), cv::OutputArrayOfArrays(outputs));
        layer.finalizedOnce = true;
        layer.lastInpShapes = shapes;
        layer.lastInpTypes = types;
    }
    layer.forward(inputs, outputs, internals);
    return outputs;
}

/// OpenCV's convolutions and poolings take only channels in blocks.
cv::Mat inLayout(const cv::Mat& array, cv::DataLayout layout, int blockSize, const cv::dnn::Net& net) {
    cv::dnn::LayerParams params;
    params.set("layout", static_cast<int>(layout));
    params.set("C0", blockSize);
    const cv::Ptr<Layer> transform = cv::dnn::TransformLayoutLayer::create(params);
    transform->netimpl = net.getImpl();
    return forwardLayer(*transform, {array}, 1)[0];
}

} // namespace

Layer& HostLayers::bind(const Step& step, const std::vector<Operand>& inputs, Operand::Origin constants) {
    LayerFacts& facts = *step.facts;
    if (step.adapter == nullptr)
        return *facts.layer;
    if (!facts.layer) {
        cv::dnn::LayerParams params = facts.params;
        facts.layer = cv::dnn::LayerFactory::createLayerInstance(params.type, params);
    }
    Layer& layer = *facts.layer;
    const auto argsLike = [&](const std::vector<int>& tensors, const char* prefix) {
        std::vector<cv::dnn::Arg> args(tensors.size());
        for (size_t i = 0; i < args.size(); ++i)
            if (tensors[i] != 0)
                args[i] = net_.getArg(prefix + std::to_string(i));
        return args;
    };
    layer.netimpl = net_.getImpl();
    layer.inputs = argsLike(step.inputs, "input");
    layer.outputs = argsLike(step.outputs, "output");
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (layer.inputs[i].empty())
            continue;
        auto& data = const_cast<cv::dnn::ArgData&>(net_.argData(layer.inputs[i]));
        data.kind = inputs[i].origin >= constants ? cv::dnn::DNN_ARG_CONST : cv::dnn::DNN_ARG_INPUT;
        data.shape = inputs[i].shape;
        data.type = inputs[i].type;
        net_.argTensor(layer.inputs[i]) = inputs[i].values;
    }
    return layer;
}

std::vector<Operand> HostLayers::infer(const Step& step, const std::vector<Operand>& inputs) {
    const Layer& layer = bind(step, inputs, Operand::Origin::Shapes);
    const int count = static_cast<int>(step.outputs.size());
    return layer.dynamicOutputShapes() ? std::vector<Operand>() : inferResults(layer, arraysOf(inputs), count).outputs;
}

std::vector<Operand> HostLayers::withTypes(const Step& step, const std::vector<Operand>& inputs,
                                           const cv::MatShape& shape) {
    std::vector<int> types;
    std::vector<int> internals;
    bind(step, inputs, Operand::Origin::Shapes)
        .getTypes(typesOf(arraysOf(inputs)), static_cast<int>(step.outputs.size()), 0, types, internals);
    std::vector<Operand> outputs;
    while (outputs.size() < step.outputs.size())
        outputs.push_back({shape, types.at(outputs.size())});
    return outputs;
}

void HostLayers::setUp(const Step& step, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs) {
    const std::vector<cv::Mat> in = arraysOf(inputs);
    std::vector<cv::Mat> out = arraysOf(outputs);
    step.facts->layer->finalizedOnce = false;
    step.facts->layer->finalize(cv::InputArrayOfArrays(in), cv::OutputArrayOfArrays(out));
}

std::vector<cv::Mat> HostLayers::run(const Step& step, const std::vector<Operand>& inputs) {
    Layer& layer = bind(step, inputs, Operand::Origin::Model);
    std::vector<cv::Mat> arrays = arraysOf(inputs);
    std::vector<cv::DataLayout> desired;
    std::vector<cv::DataLayout> resulting;
    const int blockSize = layer.getLayouts(std::vector(arrays.size(), cv::DATA_LAYOUT_UNKNOWN), desired,
                                           static_cast<int>(step.outputs.size()), resulting);
    for (size_t i = 0; i < desired.size(); ++i)
        if (desired[i] == cv::DATA_LAYOUT_BLOCK)
            arrays[i] = inLayout(arrays[i], cv::DATA_LAYOUT_BLOCK, blockSize, net_);
    std::vector<cv::Mat> outputs = forwardLayer(layer, std::move(arrays), step.outputs.size());
    for (cv::Mat& output : outputs)
        if (output.shape().layout == cv::DATA_LAYOUT_BLOCK)
            output = inLayout(output, cv::DATA_LAYOUT_NCHW, 1, net_);
    return outputs;
}

} // namespace ocl4dnn
