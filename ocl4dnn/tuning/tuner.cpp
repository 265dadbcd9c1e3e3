#include "ocl4dnn/tuning/tuner.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <set>

namespace ocl4dnn {
namespace {

using Clock = std::chrono::steady_clock;

/// Candidates that are built together, in parallel, and then timed on one set of buffers.
constexpr size_t candidatesPerRound = 12;

struct Problem {
    const TuningTask* task;
    Choice choice;
    double bestTime = 0;
};

cv::Mat randomValues(const Tensor& tensor) {
    cv::Mat values(1, tensor.offset + tensor.count(), isFloat(tensor.type) ? CV_32F : depthOf(tensor.type));
    const double range = isFloat(tensor.type) ? 1 : 128;
    cv::RNG(tensor.count()).fill(values, cv::RNG::UNIFORM, -range, range);
    values.convertTo(values, depthOf(tensor.type));
    return values;
}

/// One problem's buffers, and what the portable FP32 kernel computes in them.
class Bench {
public:
    Bench(const Problem& problem, const Device& device, const Settings& settings)
        : task_(*problem.task), slots_(task_.slots.size()), settings_(settings) {
        for (size_t i = 0; i < slots_.size(); ++i)
            if (task_.slots[i])
                randomValues(task_.slots[i]).copyTo(slots_[i]);
        Settings plain;
        plain.floatKernel = FloatKernel::Portable;
        plain.int8Kernel = Int8Kernel::Portable;
        Plan reference(device, plain);
        task_.plan(reference);
        reference.run(slots_, workspace_);
        for (size_t i = task_.firstOutput; i < slots_.size(); ++i)
            slots_[i].convertTo(expected_.emplace_back(), CV_32F);
    }

    /// The median device time in microseconds, or -1.
    double time(Plan& plan) {
        try {
            for (size_t i = task_.firstOutput; i < slots_.size(); ++i)
                slots_[i].setTo(77);
            plan.run(slots_, workspace_);
            if (!isRight())
                return -1;
            std::vector<std::vector<Event>> runs(5);
            for (std::vector<Event>& events : runs)
                plan.run(slots_, workspace_, &events);
            cv::ocl::finish();
            std::vector<double> times(runs.size());
            std::transform(runs.begin(), runs.end(), times.begin(), deviceTime);
            std::sort(times.begin(), times.end());
            return times[times.size() / 2];
        } catch (const cv::Exception&) {
            return -1;
        }
    }

private:
    static double deviceTime(const std::vector<Event>& events) {
        // Each launch also costs a gap that its own interval does not show.
        const double gapMicroseconds = 1.5;
        double total = 0;
        for (const Event& event : events) {
            const Interval interval = intervalOf(event);
            total += 1e-3 * static_cast<double>(interval.end - interval.start) + gapMicroseconds;
        }
        return total;
    }

    bool isRight() const {
        for (size_t i = 0; i < expected_.size(); ++i) {
            const size_t slot = task_.firstOutput + i;
            const Type type = task_.slots[slot].type;
            const bool exact = type == Type::F32 && settings_.precision == Precision::Fp32;
            const double tolerance = !isFloat(type) ? 0 : exact ? 1e-5 : 2e-3;
            cv::UMat actual;
            slots_[slot].convertTo(actual, CV_32F);
            if (!(cv::norm(actual, expected_[i]) <= tolerance * cv::norm(expected_[i])))
                return false;
        }
        return true;
    }

    const TuningTask& task_;
    std::vector<cv::UMat> slots_;
    Settings settings_;
    Workspace workspace_;
    std::vector<cv::UMat> expected_;
};

std::vector<Problem> distinctProblems(const std::vector<TuningTask>& tasks, const Device& device,
                                      const Settings& settings, size_t mostCandidates) {
    std::vector<Problem> problems;
    std::set<std::string> seen;
    for (const TuningTask& task : tasks) {
        Plan plan(device, settings);
        task.plan(plan);
        for (Choice choice : plan.choices()) {
            choice.candidates.resize(std::min(choice.candidates.size(), mostCandidates));
            if (choice.candidates.size() > 1 && seen.insert(choice.problem).second)
                problems.push_back({&task, choice});
        }
    }
    return problems;
}

std::deque<Plan> buildCandidates(const Problem& problem, size_t first, const Device& device, const Settings& settings) {
    std::deque<Plan> plans;
    std::vector<const Program*> programs;
    for (size_t i = first; i < std::min(first + candidatesPerRound, problem.choice.candidates.size()); ++i) {
        Plan& plan = plans.emplace_back(device, settings, [&problem, i](const Choice& choice) {
            return choice.problem == problem.choice.problem ? i : 0;
        });
        problem.task->plan(plan);
        for (const Program* program : plan.programs())
            programs.push_back(program);
    }
    try {
        buildPrograms(programs);
    } catch (const cv::Exception&) { // NOLINT(bugprone-empty-catch): the failing candidate is dropped when it runs
    }
    return plans;
}

} // namespace

ProfilingScope::ProfilingScope() : previous_(cv::ocl::OpenCLExecutionContext::getCurrent()) {
    cv::ocl::finish();
    previous_.cloneWithNewQueue(previous_.getQueue().getProfilingQueue()).bind();
}

ProfilingScope::~ProfilingScope() {
    clFinish(static_cast<cl_command_queue>(cv::ocl::Queue::getDefault().ptr()));
    previous_.bind();
}

Interval intervalOf(const Event& event) {
    const auto read = [&](cl_profiling_info what) {
        cl_ulong time = 0;
        checkOpenCL(clGetEventProfilingInfo(event.get(), what, sizeof time, &time, nullptr), "clGetEventProfilingInfo");
        return time;
    };
    return {read(CL_PROFILING_COMMAND_START), read(CL_PROFILING_COMMAND_END)};
}

TuningResults tune(const std::vector<TuningTask>& tasks, const TuningLimits& limits,
                   const std::function<void(const Trial&)>& onTrial) {
    const auto expired = [&limits, start = Clock::now()] { return Clock::now() - start >= limits.time; };
    const ProfilingScope profiling;
    const Device device = Device::current();
    const Settings settings = currentSettings();
    std::vector<Problem> problems = distinctProblems(tasks, device, settings, limits.candidates);
    size_t done = 0;
    size_t total = 0;
    for (const Problem& problem : problems)
        total += problem.choice.candidates.size();

    TuningResults results;
    for (size_t first = 0; done < total && !expired(); first += candidatesPerRound) {
        for (Problem& problem : problems) {
            if (first >= problem.choice.candidates.size() || expired())
                continue;
            std::deque<Plan> plans = buildCandidates(problem, first, device, settings);
            Bench bench(problem, device, settings);
            for (size_t i = first; !plans.empty() && !expired(); ++i, plans.pop_front()) {
                const double time = bench.time(plans.front());
                // A win within the noise is no reason to leave the better estimate.
                if (time > 0 && (problem.bestTime == 0 || time < 0.98 * problem.bestTime)) {
                    problem.bestTime = time;
                    results[problem.choice.problem] = problem.choice.candidates[i];
                }
                onTrial({problem.choice.problem, problem.choice.candidates[i], time, ++done, total});
            }
        }
    }
    return results;
}

} // namespace ocl4dnn
