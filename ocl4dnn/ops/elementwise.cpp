#include "ocl4dnn/ops/elementwise.hpp"

#include "ocl4dnn/ops/formula.hpp"
#include "ocl4dnn/ops/walk.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

/// Keeps the arguments within the 1024 bytes that every device allows.
constexpr int maxInputs = 8;

/// The functions that functions.cl has for integers.
bool isIntegerFormula(const Expr& expr) {
    static const auto* functions = new std::set<std::string>{"",
                                                             "abs",
                                                             "add",
                                                             "and",
                                                             "clip",
                                                             "complement",
                                                             "div",
                                                             "equal",
                                                             "fmod",
                                                             "greater",
                                                             "greaterorequal",
                                                             "less",
                                                             "lessorequal",
                                                             "max",
                                                             "min",
                                                             "mod",
                                                             "mul",
                                                             "not_equal",
                                                             "or",
                                                             "pow",
                                                             "shift_left",
                                                             "shift_right",
                                                             "sign",
                                                             "sub",
                                                             "where",
                                                             "xor"};
    return !(expr.kind == Expr::Kind::Input && isFloat(expr.tensor.type)) && functions->count(expr.function) > 0 &&
           std::all_of(expr.arguments.begin(), expr.arguments.end(), isIntegerFormula);
}

/// F32, I32, I64 or U64.
Type mathType(const Tensor& out, const Expr& expr) {
    std::set<Type> types{out.type};
    Expr::forEach(expr, Expr::Kind::Input, [&](const Expr& leaf) { types.insert(leaf.tensor.type); });
    if (isFloat(out.type) || !isIntegerFormula(expr) ||
        (out.type == Type::I8 && std::none_of(types.begin(), types.end(), isWideInteger)))
        return Type::F32;
    if (types.count(Type::U64) > 0 && types.count(Type::I64) == 0)
        return Type::U64;
    return types.count(Type::I64) + types.count(Type::U32) > 0 ? Type::I64 : Type::I32;
}

/// Computes parts of a formula with too many inputs ahead, at full width.
void shorten(Plan& plan, Expr& expr, const Tensor& out, Type wideType, Tensor& spare) {
    for (Expr& argument : expr.arguments)
        shorten(plan, argument, out, wideType, spare);
    for (Expr& argument : expr.arguments) {
        if (expr.count(Expr::Kind::Input) <= maxInputs || argument.count(Expr::Kind::Input) < 2)
            continue;
        // A running result can overwrite itself, so a fold over any number of inputs needs one buffer.
        const std::vector<Tensor> read = Formula(argument, out.shape).operands;
        if (std::none_of(read.begin(), read.end(), [&](const Tensor& t) { return t.storage == spare.storage; }))
            spare = plan.scratch(out.shape, wideType);
        planAssign(plan, spare, argument);
        argument = spare;
    }
}

bool walksInQuads(const Walk& walk, const std::vector<Tensor>& tensors) {
    if (walk.axes[0].size % 4 != 0)
        return false;
    for (size_t t = 0; t < tensors.size(); ++t) {
        const int inner = walk.axes[0].strides[t];
        if (inner == 0)
            continue;
        const auto misaligned = [t](const Walk::Axis& axis) { return axis.strides[t] % 4 != 0; };
        if (inner != 1 || tensors[t].offset % 4 != 0 || std::any_of(walk.axes.begin() + 1, walk.axes.end(), misaligned))
            return false;
    }
    return true;
}

bool tryTranspose(Plan& plan, const Tensor& out, const Tensor& in, Walk walk) {
    // Below this, most of a tile would be empty.
    const int leastSize = 16;
    const auto rows = std::find_if(walk.axes.begin() + 1, walk.axes.end(),
                                   [](const Walk::Axis& axis) { return axis.strides[1] == 1; });
    const Walk::Axis columns = walk.axes[0];
    if (rows == walk.axes.end() || columns.strides[0] != 1 || std::min(rows->size, columns.size) < leastSize)
        return false;
    const Device& device = plan.device();
    // Large tiles keep more loads in flight, but a small tensor needs the work-groups more.
    const bool large = device.localBytes >= size_t{32} << 10 && device.groupSize >= 256 && out.count() >= 1 << 21 &&
                       std::min(rows->size, columns.size) >= 64;
    const int tile = std::min(large ? 64 : 32, device.groupSize);
    TransposeParams params{};
    params.rows = rows->size;
    params.columns = columns.size;
    params.in_column_stride = columns.strides[1];
    params.out_row_stride = rows->strides[0];
    params.row_tiles = divisor(divideUp(params.rows, tile));
    params.column_tiles = divisor(divideUp(params.columns, tile));
    walk.axes.erase(rows);
    walk.axes[0].size = 1;

    Program program("transpose");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", out.type).define("TILE", tile);
    // A rank of at least 3, so that every transposition shares one program.
    walk.axes.resize(std::max<size_t>(walk.axes.size(), 3), {1, {0, 0}});
    walk.define(program);
    const size_t groups = static_cast<size_t>(params.row_tiles.value) * params.column_tiles.value * walk.count();
    walk.bind(plan.launch(program, groups, device.groupSize).in(in).out(out).value(params));
    return true;
}

} // namespace

void defineMath(Program& program, Type type) {
    if (!isFloat(type))
        program.define("INTEGER", type == Type::U64                        ? "ulong"
                                  : type == Type::I64 || type == Type::U32 ? "long"
                                                                           : "int")
            .define("UNSIGNED", sizeOf(type) == 8 || type == Type::U32 ? "ulong" : "uint");
}

void planAssign(Plan& plan, const Tensor& out, const Expr& expr) {
    const Type math = mathType(out, expr);
    Expr shortened = expr;
    Tensor spare;
    shorten(plan, shortened, out, math, spare);
    Formula formula(shortened, out.shape, 1);
    formula.operands[0] = out;
    const std::vector<int> order = out.memoryOrder();
    for (Tensor& tensor : formula.operands)
        tensor = tensor.permuted(order);
    Walk walk(formula.operands);
    if (expr.kind == Expr::Kind::Input && isFloat(math) && tryTranspose(plan, out, formula.operands[1], walk))
        return;

    const bool quads = walksInQuads(walk, formula.operands);
    if (quads) {
        walk.axes[0].size /= 4;
        for (int& stride : walk.axes[0].strides)
            stride *= 4;
    }
    std::string tables;
    for (size_t i = 0; i < formula.tables.size(); ++i)
        tables += cv::format("DO(%zu) ", i);
    formula.scalars.resize(std::max<size_t>(formula.scalars.size(), 1));

    Program program("elementwise");
    program.define("EXPRESSION", formula.text)
        .define("EACH_INPUT(DO)", listForKernel(formula.operands, 1))
        .define("EACH_TABLE(DO)", tables);
    program.define("SCALARS", static_cast<int>(formula.scalars.size())).define("OUT_TYPE", out.type);
    defineMath(program.define("QUADS", quads), math);
    walk.define(program);
    Launch& launch = plan.launch(program, quads ? walk.count() : divideUp(walk.count(), 4));
    for (size_t i = 1; i < formula.operands.size(); ++i)
        launch.in(formula.operands[i]);
    for (const Tensor& table : formula.tables)
        launch.in(table);
    walk.bind(launch.out(out));
    launch.bytes(formula.scalars.data(), formula.scalars.size() * sizeof(float), "struct Scalars");
}

Tensor denseCopy(Plan& plan, const Tensor& tensor, Type type) {
    Tensor copy = plan.derivedFrom(tensor, tensor.shape, type);
    planAssign(plan, copy, tensor);
    return copy;
}

Tensor asDense(Plan& plan, const Tensor& tensor) {
    return !tensor || tensor.isDense() ? tensor : denseCopy(plan, tensor, tensor.type);
}

Tensor asDenseFloats(Plan& plan, const Tensor& tensor) {
    return tensor.type == Type::F32 ? asDense(plan, tensor) : denseCopy(plan, tensor, Type::F32);
}

Tensor reshapeOrCopy(Plan& plan, const Tensor& tensor, const Shape& shape) {
    if (!tensor)
        return tensor;
    const auto view = tensor.tryReshape(shape);
    return view ? *view : denseCopy(plan, tensor, tensor.type).reshaped(shape);
}

Tensor Outputs::dense(const Tensor& out) {
    return !out || out.isDense() ? out : detours_.emplace_back(out, plan_.scratch(out.shape, out.type)).second;
}

Tensor Outputs::reshapable(const Tensor& out, const Shape& shape) {
    return out.tryReshape(shape) ? out : dense(out);
}

void Outputs::deliver() {
    // A detour may lead into an earlier one.
    for (auto detour = detours_.rbegin(); detour != detours_.rend(); ++detour)
        planAssign(plan_, detour->first, detour->second);
}

} // namespace ocl4dnn
