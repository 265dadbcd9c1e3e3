#include "ocl4dnn/graph/graph.hpp"

#include <locale>
#include <sstream>

namespace ocl4dnn {
namespace {

/// As in "v3:f32[1,8,4,4]{0,2,3,1}+16". The braces list the axes in memory order, unless that is the plain one.
std::string describe(const Tensor& view) {
    if (view.isConstant())
        return std::string("constant:") + nameOf(view.type);
    std::string text = (Graph::valueOf(view) >= 0 ? "v" : "blob") + std::to_string(view.storage->index);
    text += ':' + (nameOf(view.type) + toString(view.shape));
    if (const std::vector<int> order = view.memoryOrder(); !std::is_sorted(order.begin(), order.end()))
        text += '{' + toString(order).substr(1, toString(order).size() - 2) + '}';
    return view.offset == 0 ? text : text + '+' + std::to_string(view.offset);
}

std::string describe(const Expr& expr, const std::string& subject = "") {
    if (expr.kind == Expr::Kind::Sum)
        return subject;
    if (expr.kind == Expr::Kind::Number) {
        std::ostringstream number;
        number.imbue(std::locale::classic());
        number << expr.number;
        return number.str();
    }
    if (expr.kind != Expr::Kind::Call)
        return describe(expr.tensor);
    std::string arguments;
    for (const Expr& argument : expr.arguments)
        arguments += (arguments.empty() ? "" : ", ") + describe(argument, subject);
    return expr.function + '(' + arguments + ')';
}

std::string listed(const std::vector<Tensor*>& views) {
    std::string text;
    for (const Tensor* view : views)
        text += (text.empty() ? "" : ", ") + describe(*view);
    return text;
}

std::string product(const std::string& name, const std::string& left, const Tensor& right, const Expr& prologue,
                    const Expr& epilogue) {
    const std::string text = name + '(' + describe(prologue, left) + ", " + describe(right) + ')';
    return epilogue.kind == Expr::Kind::Sum ? text : text + ", then " + describe(epilogue, "x");
}

std::string describe(const Convolution& op, const std::string& in) {
    const std::string name = op.isTransposed ? "deconvolution" : op.isDepthwise() ? "depthwise" : "convolution";
    return product(name + toString({op.weights.shape.begin() + 2, op.weights.shape.end()}), in, op.weights, op.prologue,
                   op.epilogue);
}

std::string describe(const MatMul& op, const std::string& in) {
    return product("matmul", in, op.b, op.prologue, op.epilogue);
}

std::string describe(const Excitation& op, const std::string& in) {
    return describe(op.first, "mean(" + in + ')') + ", then " + describe(op.second, "x");
}

std::string describe(Node& node) {
    const auto plain = [&](const std::string& name) { return name + '(' + listed(node.reads()) + ')'; };
    return std::visit(
        Overloaded{
            [](Assign& op) { return describe(op.formula); },
            [](Convolution& op) { return describe(op, describe(op.in)); },
            [](MatMul& op) { return describe(op, describe(op.a)); },
            [](Excitation& op) { return describe(op, describe(op.in)); },
            [](DepthwiseChain& op) {
                return describe(op.first, describe(op.first.in)) + ", then " + describe(op.depthwise, "x") +
                       (op.excitation ? "; " + describe(*op.excitation, "x") : "");
            },
            [](Attention& op) {
                return "attention(" + listed({&op.queries, &op.keys, &op.values}) + "), scores " +
                       describe(op.score, "x") + (op.dropsNan ? ", NaN weights as 0" : "");
            },
            [&](Pooling&) { return plain("pooling"); },
            [&](Normalization& op) { return plain(op.mode <= Normalization::Mode::LogSoftmax ? "softmax" : "norm"); },
            [&](Routine& op) { return plain(op.name); },
        },
        node.operation);
}

} // namespace

std::string toString(Graph graph, const std::function<std::string(int)>& nameOfLayer) {
    std::string text;
    for (Node& node : graph.nodes) {
        text += listed(node.writes()) + " = " + describe(node);
        if (nameOfLayer) {
            text += "  # " + nameOfLayer(node.layer);
            for (const int layer : node.fused)
                text += ", " + nameOfLayer(layer);
        }
        text += '\n';
    }
    return text;
}

} // namespace ocl4dnn
