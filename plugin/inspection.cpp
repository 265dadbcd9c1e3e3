// Reading a net's last forward: the report, the profile and the work to tune.
#include "plugin/inspection.hpp"

#include "layers/chain.hpp"
#include "layers/graph.hpp"
#include "ocl4dnn/runtime/profiling.hpp"

#include <ocl4dnn/plugin.hpp>

#include <algorithm>

namespace ocl4dnn {
namespace {

using Place = LayerReport::Place;

std::vector<cv::Ptr<cv::dnn::Layer>> layersOf(const cv::dnn::Net& net) {
    std::vector<cv::Ptr<cv::dnn::Layer>> layers;
    for (const std::string& name : net.getLayerNames())
        layers.push_back(net.getLayer(net.getLayerId(name)));
    return layers;
}

void describeLaunches(const Chain& chain, const Plan& plan, LayerReport& row) {
    for (const std::string& name : plan.kernelNames())
        row.kernels.push_back({name});
    if (!plan.choices().empty())
        row.tile = plan.choices().back().candidates[plan.choices().back().chosen];
    for (const Node* node : chain.computedLayers())
        if (node != &chain.head())
            row.fused.push_back(node->params.name);
}

LayerReport describe(const Node& node) {
    LayerReport row;
    row.name = node.params.name;
    row.type = node.params.type;
    const Chain* chain = node.chain.get();
    if (!node.targetsOpenCL()) {
        row.place = Place::Host;
        row.reason = "the net has not run on an OpenCL target";
    } else if (!chain || chain->place() == Chain::Place::NotRun) {
        row.place = Place::NotRun;
    } else if (chain->place() == Chain::Place::Branch) {
        row.place = Place::Fused;
        row.fusedInto = chain->trunk()->head().params.name;
    } else if (&chain->head() != &node) {
        row.place = Place::Fused;
        row.fusedInto = chain->head().params.name;
    } else if (const std::optional<Plan>& plan = chain->plan(); plan && chain->place() == Chain::Place::Device) {
        row.place = Place::Device;
        describeLaunches(*chain, *plan, row);
    } else {
        row.place = chain->place() == Chain::Place::InPlace    ? Place::InPlace
                    : chain->place() == Chain::Place::Constant ? Place::Constant
                                                               : Place::Host;
        row.reason = row.place == Place::Host ? chain->hostReason() : "";
    }
    return row;
}

void addDeviceTimes(const cv::dnn::Net& net, Report& rows) {
    std::vector<std::pair<KernelRun*, Interval>> runs;
    const std::vector<cv::Ptr<cv::dnn::Layer>> layers = layersOf(net);
    for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].place != Place::Device)
            continue;
        const std::vector<Event>& events = nodeOf(layers[i].get())->chain->events();
        for (size_t k = 0; k < std::min(events.size(), rows[i].kernels.size()); ++k)
            runs.emplace_back(&rows[i].kernels[k], intervalOf(events[k]));
    }
    uint64_t origin = UINT64_MAX;
    for (const auto& [run, interval] : runs)
        origin = std::min(origin, interval.start);
    for (const auto& [run, interval] : runs) {
        run->startMicroseconds = 1e-3 * static_cast<double>(interval.start - origin);
        run->microseconds = 1e-3 * static_cast<double>(interval.end - interval.start);
    }
}

} // namespace

Report report(const cv::dnn::Net& net) {
    Report rows;
    const std::vector<std::string> names = net.getLayerNames();
    for (const cv::Ptr<cv::dnn::Layer>& layer : layersOf(net)) {
        LayerReport row;
        if (const Node* node = nodeOf(layer.get())) {
            row = describe(*node);
        } else {
            row.name = names[rows.size()];
            row.type = layer->type;
            row.place = Place::Foreign;
            row.reason = "the layer is not the plugin's";
        }
        rows.push_back(row);
    }
    return rows;
}

Report report() {
    Report rows;
    if (const std::shared_ptr<Graph> graph = Graph::lastRun())
        for (const Node* node : graph->nodes())
            rows.push_back(describe(*node));
    return rows;
}

Report profile(const cv::dnn::Net& net, const std::function<void()>& forward) {
    if (!cv::ocl::useOpenCL()) {
        forward();
        return report(net);
    }
    {
        const ProfilingScope queue;
        const Chain::KeepEvents events;
        forward();
    }
    Report rows = report(net);
    addDeviceTimes(net, rows);
    return rows;
}

std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net) {
    std::vector<TuningTask> tasks;
    for (const cv::Ptr<cv::dnn::Layer>& layer : layersOf(net))
        if (const Node* node = nodeOf(layer.get()); node && describe(*node).place == Place::Device)
            tasks.push_back(node->chain->tuningTask());
    return tasks;
}

TuningSummary tune(const cv::dnn::Net& net, double seconds, const std::function<void(double)>& progress) {
    const std::vector<TuningTask> tasks = tuningTasks(net);
    if (tasks.empty())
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
    const Settings settings = currentSettings();
    addTuning(Device::current(), settings, results);
    // Makes every net plan again, with the new results.
    setSettings(settings);
    summary.problems = results.size();
    summary.file = tuningFile(Device::current(), settings).string();
    return summary;
}

} // namespace ocl4dnn
