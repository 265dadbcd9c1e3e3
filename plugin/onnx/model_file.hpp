// As much of an ONNX file as the plugin needs to see for itself.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ocl4dnn::onnx {

/// TensorProto.DataType
enum class Element { Unknown = 0, Float = 1, Uint8 = 2, Int8 = 3, Int32 = 6, Int64 = 7, Bool = 9 };

struct Constant {
    Element element = Element::Unknown;
    std::vector<int> shape;
    /// Only of the element types above, and not of large tensors.
    std::vector<double> values;
};

struct Attribute {
    std::vector<int64_t> integers;
    std::string text;
};

struct Node {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::string, Attribute> attributes;

    /// Empty where an optional one is left out.
    std::string input(size_t index) const { return index < inputs.size() ? inputs[index] : ""; }
    std::string output(size_t index) const { return index < outputs.size() ? outputs[index] : ""; }
    int64_t integer(const std::string& attribute, int64_t fallback) const;
    std::string text(const std::string& attribute) const;
};

struct Input {
    std::string name;
    Element element = Element::Unknown;
    /// With sizes of zero where the model leaves them open.
    std::vector<int> shape;
};

struct Model {
    /// Of the standard operators.
    int opset = 0;
    std::vector<Node> nodes;
    /// Without the weights, which older exporters list as inputs too.
    std::vector<Input> inputs;
    std::vector<std::string> outputs;
    /// Initializers and the results of Constant nodes.
    std::map<std::string, Constant> constants;
};

/// Damaged bytes give an empty model: OpenCV's importer then says what is wrong with them.
Model parse(std::string_view bytes);
Model read(const std::string& path);

} // namespace ocl4dnn::onnx
