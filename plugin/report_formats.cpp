#include "plugin/report_formats.hpp"

#include <nlohmann/json.hpp>
#include <ocl4dnn/plugin.hpp>

#include <algorithm>
#include <array>
#include <regex>

namespace ocl4dnn {
namespace {

const char* placeName(LayerReport::Place place) {
    constexpr std::array names{"device", "fused", "in place", "constant", "host", "foreign", "not run"};
    return names[static_cast<size_t>(place)];
}

using Json = nlohmann::ordered_json;

/// Layer names come from model files. Stray bytes are replaced, and so are the control characters that JSON lets
/// through, so that a name cannot steer a terminal.
std::string textOf(const Json& value) {
    static const auto* controls = new std::regex("\x7F|\xC2[\x80-\x9F]");
    return std::regex_replace(value.dump(-1, ' ', false, Json::error_handler_t::replace), *controls, "\\ufffd");
}

double rounded(double microseconds) {
    return std::round(microseconds * 1000) / 1000;
}

/// Without printf, whose decimal mark follows the program's locale.
std::string decimal(double microseconds) {
    const long long nanoseconds = std::llround(microseconds * 1000);
    return cv::format("%lld.%03lld", nanoseconds / 1000, nanoseconds % 1000);
}

template <class Items, class Format>
std::string joined(const Items& items, const char* separator, Format format) {
    std::string text;
    for (const auto& item : items)
        text += (&item == &*items.begin() ? "" : separator) + format(item);
    return text;
}

double deviceTime(const LayerReport& layer) {
    double total = 0;
    for (const KernelRun& kernel : layer.kernels)
        total += kernel.microseconds;
    return total;
}

std::string details(const LayerReport& layer) {
    if (layer.place == LayerReport::Place::Fused)
        return "into " + layer.fusedInto;
    std::vector<std::string> distinct;
    for (const KernelRun& kernel : layer.kernels)
        if (std::find(distinct.begin(), distinct.end(), kernel.name) == distinct.end())
            distinct.push_back(kernel.name);
    const auto same = [](const std::string& text) { return text; };
    std::string text = layer.reason + joined(distinct, " + ", same);
    if (distinct.size() < layer.kernels.size())
        text += cv::format(" (%zu launches)", layer.kernels.size());
    if (!layer.tile.empty())
        text += " [" + layer.tile + "]";
    return layer.fused.empty() ? text : text + ", with " + joined(layer.fused, ", ", same);
}

} // namespace

std::string printable(const std::string& name) {
    static const auto* escapedMarks = new std::regex(R"(\\(["\\]))");
    const std::string quoted = textOf(name);
    return std::regex_replace(quoted.substr(1, quoted.size() - 2), *escapedMarks, "$1");
}

std::string toTable(const Report& layers) {
    using Row = std::array<std::string, 5>;
    std::vector<Row> rows{{"layer", "type", "ran", "device us", "how"}};
    for (const LayerReport& layer : layers)
        rows.push_back({printable(layer.name), printable(layer.type), placeName(layer.place),
                        deviceTime(layer) > 0 ? decimal(deviceTime(layer)) : "", printable(details(layer))});
    std::array<size_t, 5> widths{};
    for (const Row& row : rows)
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    std::string text;
    for (const Row& row : rows) {
        for (size_t column = 0; column < row.size(); ++column)
            text += row[column] + std::string(widths[column] + 2 - row[column].size(), ' ');
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

std::string toJson(const Report& layers) {
    const auto line = [](const LayerReport& layer) {
        Json kernels = Json::array();
        for (const KernelRun& kernel : layer.kernels)
            kernels.push_back(kernel.name);
        return "  " + textOf({{"name", layer.name},
                              {"type", layer.type},
                              {"place", placeName(layer.place)},
                              {"kernels", kernels},
                              {"tile", layer.tile},
                              {"fused", layer.fused},
                              {"fused_into", layer.fusedInto},
                              {"reason", layer.reason},
                              {"microseconds", rounded(deviceTime(layer))}});
    };
    return "[\n" + joined(layers, ",\n", line) + "\n]\n";
}

std::string toTrace(const Report& layers) {
    Json events =
        Json::array({{{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", "OpenCL device"}}}}});
    for (const LayerReport& layer : layers)
        for (const KernelRun& kernel : layer.kernels)
            events.push_back({{"ph", "X"},
                              {"pid", 1},
                              {"tid", 1},
                              {"name", layer.name},
                              {"ts", rounded(kernel.startMicroseconds)},
                              {"dur", rounded(kernel.microseconds)},
                              {"args", {{"kernel", kernel.name}, {"how", details(layer)}}}});
    return textOf({{"traceEvents", events}}) + '\n';
}

} // namespace ocl4dnn
