#include "layers/opencv4/layer_state.hpp"
#include "plugin/front_end.hpp"

namespace ocl4dnn {
namespace {

using Place = LayerReport::Place;
using Run = LastForward::Run;

/// In the order of the layers, of which foreign ones are null.
std::vector<Run> lastRuns(const std::vector<LayerState*>& layers) {
    std::map<Tracer*, std::map<int, size_t>> unexplained;
    for (size_t row = 0; row < layers.size(); ++row)
        if (layers[row] && layers[row]->targetsOpenCL() &&
            layers[row]->lastForward() == LayerState::LastForward::Traced)
            unexplained[&layers[row]->tracer()][layers[row]->position()] = row;
    std::vector<Run> runs;
    for (auto& [tracer, rows] : unexplained) {
        tracer->closeSegment();
        for (const Recording* recording : tracer->recordings()) {
            Run run{recording->executable(), {}};
            bool isCurrent = true;
            for (size_t step = 0; step < recording->compiledLength(); ++step) {
                for (const Call::Member& member : recording->steps()[step].call->members) {
                    auto row = rows.extract(member.position);
                    isCurrent &= !row.empty();
                    run.rows.insert(std::move(row));
                }
            }
            if (isCurrent)
                runs.push_back(std::move(run));
        }
    }
    std::sort(runs.begin(), runs.end(),
              [](const Run& a, const Run& b) { return a.rows.begin()->second < b.rows.begin()->second; });
    return runs;
}

LayerReport foreignRow(const std::string& name, const std::string& type) {
    return {name, type, Place::Foreign, {}, "", {}, "", foreignReason};
}

LayerReport describeAlone(const LayerState& layer) {
    using Last = LayerState::LastForward;
    LayerReport row;
    row.name = layer.params.name;
    row.type = layer.params.type;
    if (!layer.targetsOpenCL() || layer.lastForward() == Last::OnHost) {
        row.place = Place::Host;
        row.reason = layer.targetsOpenCL() ? layer.hostReason() : otherTargetReason;
    } else if (layer.lastForward() != Last::None) {
        row.place = layer.adapter.constant ? Place::Constant : Place::InPlace;
    }
    return row;
}

std::vector<LayerState*> statesOf(const cv::dnn::Net& net) {
    std::vector<LayerState*> states;
    for (const std::string& name : net.getLayerNames())
        states.push_back(stateOf(net.getLayer(net.getLayerId(name)).get()));
    return states;
}

} // namespace

LastForward lastForwardOf(const cv::dnn::Net& net) {
    LastForward last{{}, lastRuns(statesOf(net))};
    for (const std::string& name : net.getLayerNames()) {
        const cv::Ptr<cv::dnn::Layer> layer = net.getLayer(net.getLayerId(name));
        const LayerState* state = stateOf(layer.get());
        last.report.push_back(state ? describeAlone(*state) : foreignRow(name, layer->type));
    }
    return last;
}

LastForward lastForwardOfThread() {
    const std::shared_ptr<SetUp> setUp = SetUp::lastRun();
    std::vector<LayerState*> rows;
    std::set<std::string> listed{""};
    for (LayerState* layer : setUp ? setUp->layers() : std::vector<LayerState*>()) {
        rows.push_back(layer);
        if (listed.insert(layer->foreignReader().name).second)
            rows.push_back(nullptr);
    }
    LastForward last{{}, lastRuns(rows)};
    for (size_t row = 0; row < rows.size(); ++row)
        last.report.push_back(
            rows[row] ? describeAlone(*rows[row])
                      : foreignRow(rows[row - 1]->foreignReader().name, rows[row - 1]->foreignReader().type));
    return last;
}

std::vector<Overrides*> overridesOf(const cv::dnn::Net& net) {
    std::vector<Overrides*> all;
    for (LayerState* layer : statesOf(net))
        if (layer != nullptr)
            all.push_back(&layer->overrides);
    return all;
}

void noteLosses(const cv::dnn::Layer& layer, const onnx::Losses& losses) {
    if (LayerState* state = stateOf(&layer))
        state->modelRefusal = losses.refusal;
}

} // namespace ocl4dnn
