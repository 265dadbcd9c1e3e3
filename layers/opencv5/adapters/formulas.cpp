#include "layers/adapters/parts.hpp"
#include "layers/opencv5/adapters/adapters.hpp"
#include "layers/opencv5/adapters/narrow_types.hpp"
#include "ocl4dnn/ops/elementwise.hpp"

namespace ocl4dnn::adapters {
namespace {

Expr expressClip(const LayerView& layer) {
    const Tensor& x = layer.input();
    const auto bound = [&](int input, const char* attribute, float none) -> Expr {
        const Tensor given = layer.optionalInput(input);
        if (!given)
            return layer.params.get<float>(attribute, none);
        return isFloat(x.type) && given.isConstant() ? Expr(static_cast<float>(given.hostValues()[0])) : Expr(given);
    };
    const Expr low = bound(1, "min", -INFINITY);
    const Expr high = bound(2, "max", INFINITY);
    const bool areNumbers = low.kind == Expr::Kind::Number && high.kind == Expr::Kind::Number;
    if (isFloat(x.type) && areNumbers && low.number <= high.number)
        return call("rectify", {x, 1.0F, low, high});
    const Expr raised = low == Expr(-INFINITY) ? Expr(x) : call("max", {x, low});
    return high == Expr(INFINITY) ? raised : call("min", {raised, high});
}

Expr expressTypedCast(const LayerView& layer) {
    const Tensor& in = layer.input();
    const Type type = layer.output().type;
    const Expr x = decoded(in);
    if (const auto narrow =
            narrowed(x, layer.params.get<int>("to", 1), layer.params.get<bool>("saturate", true), layer.output()))
        return *narrow;
    return (isFloat(in.type) || in.type >= Type::E4M3) && !isFloat(type) && type != Type::Bool ? call("truncate", {x})
                                                                                               : x;
}

void planBitCast(Plan& plan, const LayerView& layer) {
    const auto bitsOf = [](Tensor tensor) {
        const int size = sizeOf(tensor.type);
        tensor.type = size == 1 ? Type::U8 : size == 2 ? Type::U16 : size == 4 ? Type::I32 : Type::I64;
        return tensor;
    };
    requireEqual("an input element's size", sizeOf(layer.input().type), "an output element's",
                 sizeOf(layer.output().type));
    planAssign(plan, bitsOf(layer.output()), bitsOf(layer.input()));
}

Expr expressFloatTest(const LayerView& layer) {
    const Tensor& x = layer.floatInput();
    if (layer.params.type == "IsNaN")
        return call("is_nan", {x});
    // Nothing equals NaN.
    const auto equals = [&](const char* sign, float value) {
        return call("equal", {x, layer.params.get<bool>(sign, true) ? value : NAN});
    };
    return call("or", {equals("detect_positive", INFINITY), equals("detect_negative", -INFINITY)});
}

Expr expressBitShift(const LayerView& layer) {
    return call(layer.params.get<int>("direction", 0) == 1 ? "shift_right" : "shift_left",
                {layer.input(0), layer.input(1)});
}

Expr expressTriangle(const LayerView& layer) {
    const Tensor& x = layer.input();
    const std::vector<int> given = layer.knownIntegers(1);
    const int rows = layer.axis(-2);
    const int diagonal = std::clamp(given.empty() ? 0 : given[0], -x.size(-2), x.size(-1));
    const Expr isKept = call(layer.params.get<bool>("upper", true) ? "greaterorequal" : "lessorequal",
                             {countingAlong(x, rows + 1), countingAlong(x, rows, diagonal)});
    return call("where", {isKept, x, 0.0F});
}

void lowerOneHot(Graph& graph, const LayerView& layer) {
    const Tensor& out = layer.output();
    const int given = layer.params.get<int>("axis", -1);
    const int axis = given < 0 ? given + out.rank() : given;
    Shape shape = out.shape;
    const int depth = std::exchange(shape.at(axis), 1);
    const Tensor index = computed(graph, Type::I64, layer.input().reshaped(shape));
    const Tensor isHot = computed(graph, Type::Bool,
                                  call("or", {call("equal", {index, countingAlong(out, axis)}),
                                              call("equal", {index, countingAlong(out, axis, -depth)})}));
    const Tensor values = layer.input(2).reshaped({2});
    graph.assign(out, call("where", {isHot, values.sliced(0, 1, 1), values.sliced(0, 0, 1)}));
}

} // namespace

const Adapter clip{formula<expressClip>};
const Adapter typedCast{formula<expressTypedCast>, Adapter::TakesEmptyTensors | Adapter::TakesFloat8};
const Adapter bitCast{routine<planBitCast>};
const Adapter floatTest{formula<expressFloatTest>};
const Adapter bitShift{formula<expressBitShift>};
const Adapter triangle = Adapter{formula<expressTriangle>}.knowing({1});
const Adapter oneHot = Adapter{lowerOneHot}.knowing({1});

} // namespace ocl4dnn::adapters
