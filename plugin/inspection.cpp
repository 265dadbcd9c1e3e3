// Reading a net's last forward: the report, the profile, the graph and the work to tune.
#include "plugin/inspection.hpp"

#include "layers/opencv4/layer_state.hpp"
#include "ocl4dnn/runtime/profiling.hpp"
#include "plugin/report_formats.hpp"

#include <ocl4dnn/plugin.hpp>

#include <algorithm>

namespace ocl4dnn {
namespace {

using Place = LayerReport::Place;

/// An executable of the last forward. `rows` maps the positions of its layers to their places in the report.
struct Run {
    const Executable* executable;
    std::map<int, size_t> rows;
};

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
    return {name, type, Place::Foreign, {}, "", {}, "", "the layer is not the plugin's"};
}

LayerReport describeAlone(const LayerState& layer) {
    using LastForward = LayerState::LastForward;
    LayerReport row;
    row.name = layer.params.name;
    row.type = layer.params.type;
    if (!layer.targetsOpenCL() || layer.lastForward() == LastForward::OnHost) {
        row.place = Place::Host;
        row.reason = layer.targetsOpenCL() ? layer.hostReason() : "the net has not run on an OpenCL target";
    } else if (layer.lastForward() != LastForward::None) {
        row.place = layer.adapter.constant ? Place::Constant : Place::InPlace;
    }
    return row;
}

/// A layer that is in no node stays "in place": it has become a view, or nothing needs it.
void describeRun(const Run& run, Report& report, bool withTimes) {
    const std::vector<Node>& nodes = run.executable->graph().nodes;
    const auto rowOf = [&](int position) -> LayerReport& { return report[run.rows.at(position)]; };
    for (const Node& node : nodes) {
        for (const int position : node.fused) {
            LayerReport& row = rowOf(position);
            if (row.place != Place::InPlace)
                continue;
            row.place = node.isFolded ? Place::Constant : Place::Fused;
            row.fusedInto = node.isFolded ? "" : rowOf(node.layer).name;
        }
    }
    const std::vector<Event>& events = run.executable->events();
    size_t launch = 0;
    for (size_t i = 0; i < nodes.size(); ++i) {
        LayerReport& row = rowOf(nodes[i].layer);
        if (row.place != Place::Constant)
            row.place = nodes[i].isFolded ? Place::Constant : Place::Device;
        row.fusedInto.clear();
        const Executable::Launches& launches = run.executable->launches()[i];
        row.tile = launches.tile.empty() ? row.tile : launches.tile;
        for (const std::string& kernel : launches.kernels) {
            const Interval time = withTimes && launch < events.size() ? intervalOf(events[launch++]) : Interval{0, 0};
            row.kernels.push_back({kernel, 1e-3 * static_cast<double>(time.start % (uint64_t{1} << 48)),
                                   1e-3 * static_cast<double>(time.end - time.start)});
        }
    }
    for (const Node& node : nodes) {
        LayerReport& head = rowOf(node.layer);
        for (const int position : std::set<int>(node.fused.begin(), node.fused.end()))
            if (rowOf(position).fusedInto == head.name)
                head.fused.push_back(rowOf(position).name);
    }
}

Report describe(const std::vector<LayerState*>& layers, bool withTimes = false) {
    const std::vector<Run> runs = lastRuns(layers);
    Report report(layers.size());
    for (size_t row = 0; row < layers.size(); ++row)
        if (layers[row])
            report[row] = describeAlone(*layers[row]);
    for (const Run& run : runs)
        describeRun(run, report, withTimes);
    return report;
}

Report describe(const cv::dnn::Net& net, bool withTimes) {
    Report report = describe(statesOf(net), withTimes);
    const std::vector<std::string> names = net.getLayerNames();
    double origin = HUGE_VAL;
    for (size_t row = 0; row < report.size(); ++row) {
        const cv::Ptr<cv::dnn::Layer> layer = net.getLayer(net.getLayerId(names[row]));
        if (!stateOf(layer.get()))
            report[row] = foreignRow(names[row], layer->type);
        for (const KernelRun& kernel : report[row].kernels)
            origin = kernel.microseconds > 0 ? std::min(origin, kernel.startMicroseconds) : origin;
    }
    for (LayerReport& row : report)
        for (KernelRun& kernel : row.kernels)
            kernel.startMicroseconds = std::max(kernel.startMicroseconds - origin, 0.0);
    return report;
}

} // namespace

std::vector<LayerState*> statesOf(const cv::dnn::Net& net) {
    std::vector<LayerState*> states;
    for (const std::string& name : net.getLayerNames())
        states.push_back(stateOf(net.getLayer(net.getLayerId(name)).get()));
    return states;
}

Report report(const cv::dnn::Net& net) {
    return describe(net, false);
}

Report report() {
    const std::shared_ptr<SetUp> setUp = SetUp::lastRun();
    const std::vector<LayerState*> layers = setUp ? setUp->layers() : std::vector<LayerState*>();
    const Report own = describe(layers);
    Report all;
    std::set<std::string> listed{""};
    for (size_t row = 0; row < layers.size(); ++row) {
        all.push_back(own[row]);
        if (const auto& [name, type] = layers[row]->foreignReader(); listed.insert(name).second)
            all.push_back(foreignRow(name, type));
    }
    return all;
}

Report profile(const cv::dnn::Net& net, const std::function<void()>& forward) {
    if (!cv::ocl::useOpenCL()) {
        forward();
        return report(net);
    }
    {
        const ProfilingScope queue;
        forward();
        lastRuns(statesOf(net));
    }
    return describe(net, true);
}

std::string describeGraph(const cv::dnn::Net& net) {
    const std::vector<LayerState*> layers = statesOf(net);
    std::string text;
    for (const Run& run : lastRuns(layers)) {
        const auto nameOfLayer = [&](int position) { return printable(layers[run.rows.at(position)]->params.name); };
        text += (text.empty() ? "" : "\n") + toString(run.executable->graph(), nameOfLayer);
    }
    return text;
}

std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net) {
    std::vector<TuningTask> tasks;
    for (const Run& run : lastRuns(statesOf(net)))
        for (TuningTask& task : run.executable->tuningTasks())
            tasks.push_back(std::move(task));
    return tasks;
}

TuningSummary tune(const cv::dnn::Net& net, double seconds, const std::function<void(double)>& progress) {
    const std::vector<LayerState*> layers = statesOf(net);
    const std::vector<Run> runs = lastRuns(layers);
    const std::vector<TuningTask> tasks = tuningTasks(net);
    if (runs.empty())
        reject("nothing to tune: run the net on an OpenCL target first, with the plugin registered");
    TuningSummary summary;
    summary.complete = seconds > 0;
    const auto start = std::chrono::steady_clock::now();
    const TuningLimits limits{std::chrono::duration<double>(seconds)};
    const TuningResults results = tune(tasks, limits, [&](const Trial& trial) {
        summary.dropped += trial.microseconds < 0 ? 1 : 0;
        summary.complete = trial.done == trial.total;
        const double share = static_cast<double>(trial.done) / static_cast<double>(trial.total);
        if (progress)
            progress(std::clamp((std::chrono::steady_clock::now() - start) / limits.time, share, 1.0));
    });
    const Settings settings = layers[runs[0].rows.begin()->second]->settings();
    addTuning(Device::current(), settings, results);
    // Makes every net plan again, with the new results.
    noteChangeOfSettings();
    summary.problems = results.size();
    summary.file = tuningFile(Device::current(), settings).string();
    return summary;
}

} // namespace ocl4dnn
