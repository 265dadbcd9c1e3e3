// Reading a net's last forward: the report, the profile, the graph and the work to tune.
#include "plugin/inspection.hpp"

#include "ocl4dnn/runtime/platform.hpp"
#include "ocl4dnn/runtime/profiling.hpp"
#include "plugin/front_end.hpp"
#include "plugin/report_formats.hpp"

#include <ocl4dnn/plugin.hpp>

#include <algorithm>

namespace ocl4dnn {
namespace {

using Place = LayerReport::Place;

using Run = LastForward::Run;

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
        if (row.place != Place::Device)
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

Report describe(LastForward last, bool withTimes) {
    Report& report = last.report;
    for (const Run& run : last.runs)
        describeRun(run, report, withTimes);
    double origin = HUGE_VAL;
    for (const LayerReport& row : report)
        for (const KernelRun& kernel : row.kernels)
            origin = kernel.microseconds > 0 ? std::min(origin, kernel.startMicroseconds) : origin;
    for (LayerReport& row : report)
        for (KernelRun& kernel : row.kernels)
            kernel.startMicroseconds = std::max(kernel.startMicroseconds - origin, 0.0);
    return report;
}

} // namespace

Report report(const cv::dnn::Net& net) {
    return describe(lastForwardOf(net), false);
}

Report report() {
    return describe(lastForwardOfThread(), false);
}

Report profile(const cv::dnn::Net& net, const std::function<void()>& forward) {
    if (!cv::ocl::useOpenCL()) {
        forward();
        return report(net);
    }
    {
        const ProfilingScope queue;
        forward();
        // This runs what the front end has put off.
        lastForwardOf(net);
    }
    return describe(lastForwardOf(net), true);
}

std::string describeGraph(const cv::dnn::Net& net) {
    const LastForward last = lastForwardOf(net);
    std::string text;
    for (const Run& run : last.runs) {
        const auto nameOfLayer = [&](int position) { return printable(last.report[run.rows.at(position)].name); };
        text += (text.empty() ? "" : "\n") + toString(run.executable->graph(), nameOfLayer);
    }
    return text;
}

std::vector<TuningTask> tuningTasks(const cv::dnn::Net& net) {
    std::vector<TuningTask> tasks;
    for (const Run& run : lastForwardOf(net).runs)
        for (TuningTask& task : run.executable->tuningTasks())
            tasks.push_back(std::move(task));
    return tasks;
}

TuningSummary tune(const cv::dnn::Net& net, double seconds, const std::function<void(double)>& progress) {
    const std::vector<Run> runs = lastForwardOf(net).runs;
    const std::vector<TuningTask> tasks = tuningTasks(net);
    if (runs.empty())
        reject("nothing to tune: run the net on an OpenCL target first, with the plugin registered");
    const Settings settings = currentSettings(*overridesOf(net).front());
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
    addTuning(Device::current(), settings, results);
    // Makes every net plan again, with the new results.
    noteChangeOfSettings();
    summary.problems = results.size();
    summary.file = utf8Of(tuningFile(Device::current(), settings));
    return summary;
}

} // namespace ocl4dnn
