#include "plugin/report_formats.hpp"

#include <ocl4dnn/plugin.hpp>

#include <algorithm>
#include <array>

namespace ocl4dnn {
namespace {

const char* placeName(LayerReport::Place place) {
    constexpr std::array names{"device", "fused", "in place", "constant", "host", "foreign", "not run"};
    return names[static_cast<size_t>(place)];
}

/// The length of the well-formed UTF-8 sequence at `i`, or 0.
size_t sequenceLength(const std::string& text, size_t i) {
    const auto byte = [&](size_t k) { return i + k < text.size() ? static_cast<unsigned char>(text[i + k]) : 0; };
    const int lead = byte(0);
    const size_t length = lead < 0x80 ? 1 : lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    for (size_t k = 1; k < length; ++k) {
        const int low = k == 1 && lead == 0xE0 ? 0xA0 : k == 1 && lead == 0xF0 ? 0x90 : 0x80;
        const int high = k == 1 && lead == 0xED ? 0x9F : k == 1 && lead == 0xF4 ? 0x8F : 0xBF;
        if (byte(k) < low || byte(k) > high)
            return 0;
    }
    return length;
}

/// Layer names come from model files. Control characters and stray bytes become \u escapes, so that a name can
/// neither break the JSON nor steer a terminal.
std::string escaped(const std::string& text, const std::string& backslashed) {
    std::string result;
    for (size_t i = 0; i < text.size();) {
        const size_t length = sequenceLength(text, i);
        const auto last = static_cast<unsigned char>(text[i + std::max<size_t>(length, 1) - 1]);
        const bool control = length == 1 ? last < 0x20 || last == 0x7F : text[i] == '\xC2' && last < 0xA0;
        if (length == 0 || control)
            result += cv::format("\\u%04x", last);
        else
            result += (backslashed.find(text[i]) == std::string::npos ? "" : "\\") + text.substr(i, length);
        i += std::max<size_t>(length, 1);
    }
    return result;
}

std::string jsonString(const std::string& text) {
    return '"' + escaped(text, "\"\\") + '"';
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
    return escaped(name, "");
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
    const auto kernelName = [](const KernelRun& kernel) { return jsonString(kernel.name); };
    const auto object = [&](const LayerReport& layer) {
        return "  {\"name\": " + jsonString(layer.name) + ", \"type\": " + jsonString(layer.type) +
               ", \"place\": " + jsonString(placeName(layer.place)) + ", \"kernels\": [" +
               joined(layer.kernels, ", ", kernelName) + "], \"tile\": " + jsonString(layer.tile) + ", \"fused\": [" +
               joined(layer.fused, ", ", jsonString) + "], \"fused_into\": " + jsonString(layer.fusedInto) +
               ", \"reason\": " + jsonString(layer.reason) + ", \"microseconds\": " + decimal(deviceTime(layer)) + "}";
    };
    return "[\n" + joined(layers, ",\n", object) + "\n]\n";
}

std::string toTrace(const Report& layers) {
    std::string text = R"({"traceEvents": [
  {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "OpenCL device"}})";
    for (const LayerReport& layer : layers)
        for (const KernelRun& kernel : layer.kernels)
            text += ",\n  {\"ph\": \"X\", \"pid\": 1, \"tid\": 1, \"name\": " + jsonString(layer.name) +
                    ", \"ts\": " + decimal(kernel.startMicroseconds) + ", \"dur\": " + decimal(kernel.microseconds) +
                    ", \"args\": {\"kernel\": " + jsonString(kernel.name) + ", \"how\": " + jsonString(details(layer)) +
                    "}}";
    return text + "\n]}\n";
}

} // namespace ocl4dnn
