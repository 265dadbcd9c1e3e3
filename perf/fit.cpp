// Fits the costs of ocl4dnn/ops/tile_tables.cpp to the output of a sweep, and prints the rows.
#include "ocl4dnn/ops/tiles.hpp"
#include "perf/bench.hpp"

#include <opencv2/core/optim.hpp>

#include <fstream>
#include <iostream>
#include <sstream>

namespace ocl4dnn::perf {
namespace {

struct Measurement {
    std::string problem;
    TileWork work;
    double furtherTime;
    double nanoseconds;

    double estimate(const TileCost& cost) const { return cost.timeOf(work) + furtherTime; }
};
using Measurements = std::vector<Measurement>;

std::map<std::string, Measurements> readSweeps(const Words& logs) {
    std::map<std::string, Measurements> byTile;
    for (const std::string& log : logs) {
        std::ifstream file(log);
        for (std::string line, kind, tile; std::getline(file, line);) {
            std::istringstream fields(line);
            Measurement trial{};
            double microseconds = 0;
            std::getline(std::getline(fields, kind, '\t'), trial.problem, '\t') >> tile >> microseconds >>
                trial.work.groupsPerUnit >> trial.work.steps >> trial.work.gathers >> trial.furtherTime;
            trial.nanoseconds = 1000 * microseconds;
            if (fields && kind == "trial" && microseconds > 0)
                byTile[tile].push_back(trial);
        }
    }
    return byTile;
}

/// Of the logarithms of the costs, which keeps those positive.
class Misfit : public cv::MinProblemSolver::Function {
public:
    Misfit(const Measurements& trials, int resident) : trials_(trials), resident_(resident) {}

    TileCost costOf(const double* logs) const {
        return {resident_,         std::exp(logs[0]), std::exp(logs[1]),
                std::exp(logs[2]), std::exp(logs[3]), std::exp(std::abs(logs[4]))};
    }
    int getDims() const override { return 5; }
    /// Errors past a tenth count linearly, so that an outlier does not decide.
    double calc(const double* logs) const override {
        double total = 0;
        for (const Measurement& trial : trials_)
            total += std::hypot(std::log(trial.estimate(costOf(logs)) / trial.nanoseconds), 0.1);
        return total;
    }

private:
    const Measurements& trials_;
    int resident_;
};

TileCost fit(const Measurements& trials) {
    std::map<double, TileCost> fits;
    for (int resident = 1; resident <= 8; ++resident) {
        const auto misfit = cv::makePtr<Misfit>(trials, resident);
        cv::Mat logs;
        cv::log(cv::Mat(cv::Matx<double, 1, 5>(300, 2000, 500, 5000, 1.2)), logs);
        const double error = cv::DownhillSolver::create(misfit, cv::Mat::ones(1, 5, CV_64F))->minimize(logs);
        fits.emplace(error, misfit->costOf(logs.ptr<double>()));
    }
    return fits.begin()->second;
}

} // namespace

void fitTiles(const Words& logs) {
    // For each problem: the measured time, by the estimate.
    std::map<std::string, std::map<double, double>> rankings;
    for (const auto& [tile, trials] : readSweeps(logs)) {
        const TileCost cost = fit(trials);
        std::cout << cv::format("%-28s {%d, %.0f, %.0f, %.0f, %.0f, %.2f}\n", tile.c_str(), cost.resident,
                                cost.busyStep, cost.busyEnds, cost.idleStep, cost.idleEnds, cost.gather);
        for (const Measurement& trial : trials)
            rankings[trial.problem].emplace(trial.estimate(cost), trial.nanoseconds);
    }
    double loss = 0;
    for (const auto& [problem, ranking] : rankings) {
        const auto best = std::min_element(ranking.begin(), ranking.end(),
                                           [](const auto& a, const auto& b) { return a.second < b.second; });
        loss += std::log(ranking.begin()->second / best->second) / static_cast<double>(rankings.size());
    }
    std::cout << cv::format("The best estimate takes %.3f times as long as the best kernel.\n", std::exp(loss));
}

} // namespace ocl4dnn::perf
