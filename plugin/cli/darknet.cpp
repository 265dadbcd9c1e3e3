#include "plugin/cli/darknet.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <regex>

namespace ocl4dnn::cli {

std::vector<int> darknetInputShape(const std::string& configPath) {
    std::map<std::string, int> firstValues;
    const std::regex setting(R"(\s*(\w+)\s*=\s*(\d{1,9}))");
    std::ifstream config(configPath);
    std::smatch match;
    for (std::string line; std::getline(config, line);)
        if (std::regex_search(line, match, setting, std::regex_constants::match_continuous))
            firstValues.emplace(match[1], std::stoi(match[2]));
    return {1, firstValues["channels"], firstValues["height"], firstValues["width"]};
}

void requireAllWeights(const cv::dnn::Net& net, const std::string& weightsPath) {
    // Three version numbers, then a count of images that has 64 bits from version 0.2 on.
    std::array<int32_t, 2> version{};
    std::ifstream(weightsPath, std::ios::binary).read(reinterpret_cast<char*>(version.data()), sizeof version);
    size_t needed = version[0] > 0 || version[1] >= 2 ? 20 : 16;
    for (const std::string& name : net.getLayerNames()) {
        const cv::Ptr<cv::dnn::Layer> layer = net.getLayer(net.getLayerId(name));
        for (const cv::Mat& blob : layer->blobs)
            needed += layer->type == "Region" ? 0 : blob.total() * sizeof(float);
    }
    if (const size_t size = std::filesystem::file_size(weightsPath); size < needed)
        CV_Error(cv::Error::StsParseError, cv::format("%s is cut short: it has %zu bytes, but its .cfg needs %zu",
                                                      weightsPath.c_str(), size, needed));
}

} // namespace ocl4dnn::cli
