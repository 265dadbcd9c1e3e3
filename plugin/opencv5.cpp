#include "layers/opencv5/capture.hpp"
#include "layers/opencv5/net_state.hpp"
#include "plugin/front_end.hpp"

namespace ocl4dnn {
namespace {

using Place = LayerReport::Place;

LastForward lastForwardOf(const NetState& net) {
    LastForward last;
    const std::string whyOnCpu = net.whyOnCpu().value_or(otherTargetReason);
    for (const Step* step : net.model().steps) {
        LayerReport& row = last.report.emplace_back();
        row.name = step->facts->params.name;
        row.type = step->facts->params.type;
        if (step->adapter == nullptr || !whyOnCpu.empty()) {
            row.place = step->adapter ? Place::Host : Place::Foreign;
            row.reason = step->adapter ? whyOnCpu : foreignReason;
        }
    }
    if (!whyOnCpu.empty())
        return last;
    for (const std::shared_ptr<Stage>& stage : net.lastStages()) {
        LastForward::Run run{stage->executable.get(), {}};
        for (const int step : stage->folded)
            last.report[step].place = Place::Constant;
        for (const int step : stage->lowered) {
            last.report[step].place = Place::InPlace;
            run.rows[step] = step;
        }
        if (run.executable != nullptr)
            last.runs.push_back(std::move(run));
        if (const Step* step = stage->hostStep; step != nullptr && step->adapter != nullptr) {
            last.report[step->number].place = Place::Host;
            last.report[step->number].reason = stage->hostReason;
        }
    }
    return last;
}

} // namespace

LastForward lastForwardOf(const cv::dnn::Net& net) {
    if (const NetState* state = NetState::of(net))
        return lastForwardOf(*state);
    LastForward last;
    for (const std::string& name : net.getLayerNames())
        last.report.push_back({name, net.getLayer(name)->type, Place::Foreign, {}, "", {}, "", foreignReason});
    return last;
}

LastForward lastForwardOfThread() {
    const std::shared_ptr<const NetState> state = NetState::lastRun();
    return state ? lastForwardOf(*state) : LastForward();
}

std::vector<Overrides*> overridesOf(const cv::dnn::Net& net) {
    NetState* state = NetState::of(net);
    return state ? std::vector{&state->overrides} : std::vector<Overrides*>();
}

void noteLosses(const cv::dnn::Layer& layer, const onnx::Losses& losses) {
    noteFromFile(layer, losses.recovered, losses.refusal);
}

} // namespace ocl4dnn
