#include "plugin/cli/input_shapes.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <regex>
#include <set>
#include <sstream>

namespace ocl4dnn::cli {
namespace {

using Bytes = std::string_view;

/// Field numbers of onnx.proto.
namespace onnx {
constexpr int modelGraph = 7, graphInitializer = 5, graphInput = 11, tensorName = 8, valueName = 1, valueType = 2;
constexpr int typeTensor = 1, tensorShape = 2, shapeDimension = 1, dimensionValue = 1;
} // namespace onnx

uint64_t takeVarint(Bytes& bytes) {
    uint64_t value = 0;
    for (int shift = 0; !bytes.empty() && shift < 64; shift += 7) {
        const auto byte = static_cast<uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/// Every occurrence of a field in a protocol buffer message. A number's bytes start its view.
std::vector<Bytes> fields(Bytes message, int number) {
    std::vector<Bytes> found;
    while (!message.empty()) {
        const uint64_t tag = takeVarint(message);
        const Bytes start = message;
        const uint64_t wireType = tag % 8;
        const uint64_t varint = wireType == 0 || wireType == 2 ? takeVarint(message) : 0;
        const Bytes payload = message.substr(0, wireType == 2 ? varint : wireType == 1 ? 8 : wireType == 5 ? 4 : 0);
        if (tag / 8 == static_cast<uint64_t>(number))
            found.push_back(wireType == 0 ? start : payload);
        message.remove_prefix(payload.size());
    }
    return found;
}

Bytes field(Bytes message, int number) {
    const std::vector<Bytes> found = fields(message, number);
    return found.empty() ? Bytes() : found.back();
}

} // namespace

InputShapes onnxInputShapes(const std::string& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    const std::string model = contents.str();
    const Bytes graph = field(model, onnx::modelGraph);
    // Older exporters list the weights as inputs too.
    std::set<Bytes> weights;
    for (const Bytes tensor : fields(graph, onnx::graphInitializer))
        weights.insert(field(tensor, onnx::tensorName));
    InputShapes shapes;
    for (const Bytes input : fields(graph, onnx::graphInput)) {
        if (weights.count(field(input, onnx::valueName)) != 0)
            continue;
        const Bytes declared = field(field(field(input, onnx::valueType), onnx::typeTensor), onnx::tensorShape);
        std::vector<int>& shape = shapes.emplace_back();
        for (const Bytes dimension : fields(declared, onnx::shapeDimension)) {
            Bytes size = field(dimension, onnx::dimensionValue);
            shape.push_back(std::max(static_cast<int>(takeVarint(size)), 0));
        }
    }
    return shapes;
}

InputShapes darknetInputShapes(const std::string& configPath) {
    std::map<std::string, int> firstValues;
    const std::regex setting(R"(\s*(\w+)\s*=\s*(\d{1,9}))");
    std::ifstream config(configPath);
    std::smatch match;
    for (std::string line; std::getline(config, line);)
        if (std::regex_search(line, match, setting, std::regex_constants::match_continuous))
            firstValues.emplace(match[1], std::stoi(match[2]));
    return {{1, firstValues["channels"], firstValues["height"], firstValues["width"]}};
}

} // namespace ocl4dnn::cli
