// The numbers in this file are those of the fields in onnx.proto.
#include "plugin/onnx/model_file.hpp"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <climits>
#include <cstring>
#include <fstream>
#include <sstream>

namespace ocl4dnn::onnx {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr size_t mostValueBytes = size_t{1} << 18;

/// With the wire type, so that a damaged file meets no accessor of another.
constexpr uint32_t bytesField(uint32_t number) {
    return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}

constexpr uint32_t integerField(uint32_t number) {
    return protozero::tag_and_type(number, pbf_wire_type::varint);
}

/// The first such field, or an empty message.
pbf_reader child(pbf_reader message, uint32_t number) {
    return message.next(number, pbf_wire_type::length_delimited) ? message.get_message() : pbf_reader();
}

std::string textOf(const pbf_reader& message, uint32_t number) {
    const protozero::data_view bytes = child(message, number).data();
    return {bytes.data(), bytes.data() + bytes.size()};
}

/// Packed or not.
std::vector<int64_t> integersOf(pbf_reader message, uint32_t number) {
    std::vector<int64_t> values;
    while (message.next(number)) {
        if (message.tag_and_type() == integerField(number)) {
            values.push_back(message.get_int64());
        } else if (message.tag_and_type() == bytesField(number)) {
            const auto packed = message.get_packed_int64();
            values.insert(values.end(), packed.begin(), packed.end());
        } else {
            message.skip();
        }
    }
    return values;
}

int sizeOf(const std::vector<int64_t>& values) {
    return values.empty() ? 0 : static_cast<int>(std::clamp<int64_t>(values[0], 0, INT_MAX));
}

template <class Action>
void forEach(pbf_reader message, uint32_t number, const Action& action) {
    while (message.next(number, pbf_wire_type::length_delimited))
        action(message.get_message());
}

template <class Stored>
std::vector<double> decoded(const protozero::data_view& bytes) {
    std::vector<Stored> values(bytes.size() / sizeof(Stored));
    if (!values.empty())
        std::memcpy(values.data(), bytes.data(), values.size() * sizeof(Stored));
    return {values.begin(), values.end()};
}

Constant constantOf(const pbf_reader& tensor) {
    Constant constant{static_cast<Element>(sizeOf(integersOf(tensor, 2)))};
    for (const int64_t size : integersOf(tensor, 1))
        constant.shape.push_back(sizeOf({size}));
    if (tensor.length() > mostValueBytes)
        return constant;
    const protozero::data_view raw = child(tensor, 9).data();
    if (constant.element == Element::Float) {
        constant.values = decoded<float>(raw.empty() ? child(tensor, 4).data() : raw);
    } else if (raw.empty()) {
        const std::vector<int64_t> values = integersOf(tensor, constant.element == Element::Int64 ? 7 : 5);
        constant.values.assign(values.begin(), values.end());
    } else if (constant.element == Element::Uint8 || constant.element == Element::Bool) {
        constant.values = decoded<uint8_t>(raw);
    } else if (constant.element == Element::Int8) {
        constant.values = decoded<int8_t>(raw);
    } else if (constant.element == Element::Int32 || constant.element == Element::Int64) {
        constant.values = constant.element == Element::Int32 ? decoded<int32_t>(raw) : decoded<int64_t>(raw);
    }
    return constant;
}

void addNode(Model& model, const pbf_reader& message) {
    Node& node = model.nodes.emplace_back(Node{textOf(message, 3), textOf(message, 4)});
    forEach(message, 1, [&](const pbf_reader& name) { node.inputs.push_back(name.data().to_string()); });
    forEach(message, 2, [&](const pbf_reader& name) { node.outputs.push_back(name.data().to_string()); });
    forEach(message, 5, [&](const pbf_reader& attribute) {
        const std::vector<int64_t> single = integersOf(attribute, 3);
        node.attributes[textOf(attribute, 1)] = {single.empty() ? integersOf(attribute, 8) : single,
                                                 textOf(attribute, 4)};
        if (node.type == "Constant")
            model.constants[node.output(0)] = constantOf(child(attribute, 5));
    });
}

void addInput(Model& model, const pbf_reader& value) {
    const pbf_reader tensor = child(child(value, 2), 1);
    Input input{textOf(value, 1), static_cast<Element>(sizeOf(integersOf(tensor, 1)))};
    forEach(child(tensor, 2), 1, [&](const pbf_reader& axis) { input.shape.push_back(sizeOf(integersOf(axis, 1))); });
    if (model.constants.count(input.name) == 0)
        model.inputs.push_back(std::move(input));
}

} // namespace

int64_t Node::integer(const std::string& attribute, int64_t fallback) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() || found->second.integers.empty() ? fallback : found->second.integers[0];
}

std::string Node::text(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() ? "" : found->second.text;
}

Model parse(std::string_view bytes) try {
    Model model;
    const pbf_reader file(bytes.data(), bytes.size());
    forEach(file, 8, [&](const pbf_reader& import) {
        if (const std::string domain = textOf(import, 1); domain.empty() || domain == "ai.onnx")
            model.opset = sizeOf(integersOf(import, 2));
    });
    const pbf_reader graph = child(file, 7);
    forEach(graph, 5, [&](const pbf_reader& tensor) { model.constants[textOf(tensor, 8)] = constantOf(tensor); });
    forEach(graph, 1, [&](const pbf_reader& node) { addNode(model, node); });
    forEach(graph, 11, [&](const pbf_reader& value) { addInput(model, value); });
    forEach(graph, 12, [&](const pbf_reader& value) { model.outputs.push_back(textOf(value, 1)); });
    return model;
} catch (const protozero::exception&) {
    return {};
}

Model read(const std::string& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return parse(contents.str());
}

} // namespace ocl4dnn::onnx
