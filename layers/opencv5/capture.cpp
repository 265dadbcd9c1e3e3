#include "layers/opencv5/capture.hpp"

#include "layers/opencv5/net_state.hpp"
#include "layers/opencv5/quantized_gemm.hpp"

#include <climits>

namespace ocl4dnn {
namespace {

using Subgraphs = std::vector<cv::Ptr<cv::dnn::Graph>>;

/// A layer between the factory and the first pass.
struct Captive {
    cv::Ptr<cv::dnn::Layer> layer;
    cv::dnn::LayerParams params;
    const Adapter* adapter = nullptr;
    const std::map<std::string, cv::dnn::Dict>* recovered = nullptr;
    std::string refusal;
    std::optional<Interception> interception;
};

/// Every pass of OpenCV's begins by asking each layer for its subgraphs.
Subgraphs* subgraphsOf(const cv::dnn::LayerInfo* layer);

size_t subgraphsSlot() {
    return Interception::slotOf(&cv::dnn::LayerInfo::subgraphs);
}

Captive* captiveOf(const cv::dnn::LayerInfo& layer) {
    return Interception::contextOf<Captive>(&layer, subgraphsSlot(), subgraphsOf);
}

std::vector<int> numbersOf(const std::vector<cv::dnn::Arg>& args) {
    return {args.begin(), args.end()};
}

class ModelCopier {
public:
    explicit ModelCopier(const cv::dnn::Net& net) : net_(net) {}

    std::unique_ptr<Model> copy() {
        model_->main = copyBody(*net_.getMainGraph());
        listSteps(model_->main);
        return std::move(model_);
    }

private:
    void note(const std::vector<int>& tensors, int reader) {
        for (const int tensor : tensors) {
            model_->lastReaders.resize(std::max<size_t>(model_->lastReaders.size(), tensor + 1), -1);
            model_->lastReaders[tensor] = std::max(model_->lastReaders[tensor], reader);
            if (const cv::dnn::Arg arg(tensor); net_.isConstArg(arg))
                model_->constants[tensor] = net_.argTensor(arg);
        }
    }

    void describe(Step& step, const cv::Ptr<cv::dnn::Layer>& layer) {
        LayerFacts& facts = *step.facts;
        Captive* captive = captiveOf(*layer);
        if (captive == nullptr) {
            facts.layer = layer;
            facts.params.name = layer->name;
            facts.params.type = layer->type;
            if (isOpenCVs(*layer))
                model_->obstacle =
                    "the plugin has not seen OpenCV make the layer \"" + layer->name + "\" (" + layer->type + ')';
            return;
        }
        captive->interception.reset();
        step.adapter = captive->adapter;
        facts.params = std::exchange(captive->params, {});
        if (net_.getModelFormat() == cv::dnn::DNN_MODEL_ONNX)
            facts.params.set("has_dynamic_shapes", false);
        const std::string output = layer->outputs.empty() ? "" : net_.argName(layer->outputs[0]);
        if (captive->recovered != nullptr && captive->recovered->count(output) > 0)
            for (const auto& [key, value] : captive->recovered->at(output))
                facts.params.set(key, value);
        facts.blobs = facts.params.blobs;
        // As OpenCV has done with the constants.
        for (cv::Mat& blob : facts.blobs)
            if (blob.depth() == CV_16F || blob.depth() == CV_16BF)
                std::exchange(blob, {}).convertTo(blob, CV_32F);
        if (!captive->refusal.empty())
            model_->refusal = captive->refusal;
    }

    Body copyBody(const cv::dnn::Graph& graph) {
        Body body{numbersOf(graph.inputs()), numbersOf(graph.outputs()), {}};
        note(body.inputs, -1);
        note(body.outputs, INT_MAX);
        for (const cv::Ptr<cv::dnn::LayerInfo>& layer : graph.prog()) {
            Step step{stepCount_++, std::make_shared<LayerFacts>(), nullptr, numbersOf(layer->inputs),
                      numbersOf(layer->outputs)};
            describe(step, layer.dynamicCast<cv::dnn::Layer>());
            note(step.inputs, step.number);
            note(step.outputs, -1);
            if (const Subgraphs* subgraphs = layer->subgraphs())
                for (const cv::Ptr<cv::dnn::Graph>& subgraph : *subgraphs)
                    step.bodies.push_back(copyBody(*subgraph));
            body.steps.push_back(std::move(step));
        }
        mendQuantizedGemms(body, model_->constants);
        return body;
    }

    void listSteps(const Body& body) {
        for (const Step& step : body.steps) {
            model_->steps.push_back(&step);
            for (const Body& inner : step.bodies)
                listSteps(inner);
        }
    }

    const cv::dnn::Net& net_;
    std::unique_ptr<Model> model_ = std::make_unique<Model>();
    int stepCount_ = 0;
};

Subgraphs* subgraphsOf(const cv::dnn::LayerInfo* layer) {
    auto* original = captiveOf(*layer)->interception->original<decltype(subgraphsOf)>(subgraphsSlot());
    if (layer->netimpl != nullptr) {
        const BorrowedNet net(layer->netimpl);
        // The importer asks too, before it has filled the main graph.
        if (net.getMainGraph() && !net.getMainGraph()->empty() && NetState::of(net) == nullptr)
            NetState::attach(net, ModelCopier(net).copy());
    }
    return original(layer);
}

} // namespace

cv::Ptr<cv::dnn::Layer> capture(const cv::Ptr<cv::dnn::Layer>& original, const cv::dnn::LayerParams& params,
                                const Adapter& adapter) {
    const auto captive = std::make_shared<Captive>();
    captive->layer = original;
    captive->params = params;
    captive->adapter = &adapter;
    captive->interception.emplace(original.get(), captive.get()).replace(subgraphsSlot(), subgraphsOf);
    return std::shared_ptr<cv::dnn::Layer>(captive, original.get());
}

void noteFromFile(const cv::dnn::Layer& layer, const std::map<std::string, cv::dnn::Dict>& recovered,
                  const std::string& refusal) {
    captiveOf(layer)->recovered = &recovered;
    captiveOf(layer)->refusal = refusal;
}

} // namespace ocl4dnn
