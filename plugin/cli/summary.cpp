#include "plugin/cli/summary.hpp"

#include "plugin/cli/model.hpp"

#include <fstream>
#include <iostream>
#include <numeric>
#include <regex>

namespace ocl4dnn::cli {
namespace {

/// A row, or the channels of one pixel. A detector's [1][box][1] is neither.
bool holdsClassScores(const cv::Mat& output) {
    const int count = static_cast<int>(output.total());
    return count > 1 && (output.size[output.dims - 1] == count || (output.dims == 4 && output.size[1] == count));
}

} // namespace

std::vector<std::string> readLabels(const std::string& path) {
    std::vector<std::string> labels;
    if (path.empty())
        return labels;
    requireReadable(path);
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
        labels.push_back(line.erase(line.find_last_not_of(" \t\r") + 1));
    const std::string byteOrderMark = "\xEF\xBB\xBF";
    if (labels[0].rfind(byteOrderMark, 0) == 0)
        labels[0].erase(0, byteOrderMark.size());
    while (!labels.empty() && labels.back().empty())
        labels.pop_back();
    return labels;
}

void printOutput(size_t index, const cv::Mat& output, const std::vector<std::string>& labels) {
    std::cout << "Output " << index + 1 << " (" << output.size << "):";
    const int count = static_cast<int>(output.total());
    if (!holdsClassScores(output)) {
        double least = 0;
        double most = 0;
        cv::minMaxIdx(output, &least, &most);
        std::cout << cv::format(" from %.4g to %.4g\n", least, most);
        return;
    }
    if (!labels.empty() && static_cast<int>(labels.size()) != count)
        CV_Error(cv::Error::StsBadArg,
                 cv::format("--labels has %zu lines, but the output has %d classes", labels.size(), count));
    const auto* scores = output.ptr<double>();
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    const auto rank = [&](int i) { return std::isnan(scores[i]) ? HUGE_VAL : scores[i]; };
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) > rank(b); });
    order.resize(std::min(count, 5));
    std::cout << '\n';
    for (const int best : order)
        std::cout << cv::format("  class %-4d %9.4f", best, scores[best]) << (labels.empty() ? "" : "  " + labels[best])
                  << '\n';
}

void printTotals(const Report& layers) {
    using Place = LayerReport::Place;
    std::map<Place, int> counts;
    size_t launches = 0;
    double microseconds = 0;
    Report outside;
    for (const LayerReport& layer : layers) {
        ++counts[layer.place];
        launches += layer.kernels.size();
        for (const KernelRun& kernel : layer.kernels)
            microseconds += kernel.microseconds;
        if (layer.place == Place::Host || layer.place == Place::Foreign)
            outside.push_back(layer);
    }
    const int idle = counts[Place::InPlace] + counts[Place::Constant] + counts[Place::NotRun];
    std::cout << cv::format(
                     "Layers: %zu, of which %d ran on the device, %d needed no work and %zu ran outside the plugin\n",
                     layers.size(), counts[Place::Device] + counts[Place::Fused], idle, outside.size())
              << cv::format("Kernels: %zu launches, %.3f ms on the device\n", launches, microseconds / 1000);
    if (!outside.empty() && launches > 0)
        std::cout << '\n' << toTable(outside);
}

std::string inOneLine(const std::string& message) {
    const std::string line = std::regex_replace(message, std::regex(R"((^>|[\x00-\x1f])[\x00-\x20>]*)"), " ");
    return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

} // namespace ocl4dnn::cli
