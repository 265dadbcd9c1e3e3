// The numbers are those of onnx.proto's fields.
#include "test/opencv5/onnx_writer.hpp"

#include <protozero/pbf_writer.hpp>

namespace ocl4dnn::test {
namespace {

using protozero::pbf_writer;

int elementType(int type) {
    return std::map<int, int>{{CV_32F, 1}, {CV_8U, 2}, {CV_8S, 3}, {CV_32S, 6}, {CV_64S, 7}, {CV_Bool, 9}, {CV_64F, 11}}
        .at(type);
}

} // namespace

OnnxWriter& OnnxWriter::input(const std::string& name, int type) {
    pbf_writer graph(graph_);
    pbf_writer value(graph, 11);
    value.add_string(1, name);
    pbf_writer kind(value, 2);
    pbf_writer(kind, 1).add_int32(1, elementType(type));
    return *this;
}

OnnxWriter& OnnxWriter::output(const std::string& name) {
    pbf_writer graph(graph_);
    pbf_writer(graph, 12).add_string(1, name);
    return *this;
}

OnnxWriter& OnnxWriter::constant(const std::string& name, const cv::Mat& values) {
    pbf_writer graph(graph_);
    pbf_writer tensor(graph, 5);
    for (const int size : values.shape())
        tensor.add_int64(1, size);
    tensor.add_int32(2, elementType(values.type()));
    tensor.add_string(8, name);
    tensor.add_bytes(9, values.ptr<char>(), values.total() * values.elemSize());
    return *this;
}

OnnxWriter& OnnxWriter::integers(const std::string& name, const std::vector<int64_t>& values) {
    return constant(name, cv::Mat(values));
}

OnnxWriter& OnnxWriter::node(const std::string& type, const Names& inputs, const Names& outputs,
                             const Integers& attributes, const std::map<std::string, OnnxWriter>& bodies) {
    pbf_writer graph(graph_);
    pbf_writer node(graph, 1);
    for (const std::string& name : inputs)
        node.add_string(1, name);
    for (const std::string& name : outputs)
        node.add_string(2, name);
    node.add_string(3, outputs.at(0));
    node.add_string(4, type);
    for (const auto& [name, values] : attributes) {
        pbf_writer attribute(node, 5);
        attribute.add_string(1, name);
        for (const int64_t value : values)
            attribute.add_int64(values.size() == 1 ? 3 : 8, value);
    }
    for (const auto& [name, body] : bodies) {
        pbf_writer attribute(node, 5);
        attribute.add_string(1, name);
        attribute.add_message(6, body.graph_);
    }
    return *this;
}

cv::dnn::Net OnnxWriter::load(int target) const {
    std::string bytes;
    pbf_writer model(bytes);
    model.add_int64(1, 9);
    model.add_message(7, graph_);
    pbf_writer(model, 8).add_int64(2, 19);
    cv::dnn::Net net = cv::dnn::readNetFromONNX(bytes.data(), bytes.size());
    net.setPreferableTarget(target);
    return net;
}

} // namespace ocl4dnn::test
