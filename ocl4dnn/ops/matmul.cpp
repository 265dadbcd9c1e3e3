#include "ocl4dnn/ops/matmul.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/product.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

/// With more rows, re-reading them for every column costs more than a tile's idle lanes.
constexpr int mostFewRows = 8;

bool hasFewRows(const Plan& plan, const Tensor& a, const Tensor& b) {
    const bool tileIsForced = a.type == Type::I8 ? plan.settings().int8Kernel != Int8Kernel::Auto
                                                 : plan.settings().floatKernel == FloatKernel::Mma;
    return !tileIsForced && a.size(-2) <= mostFewRows && (b.isConstant() || b.stride(-2) == 1);
}

Tensor withContiguousRows(Plan& plan, const Tensor& matrix, Type type) {
    return (matrix.stride(-1) == 1 || matrix.size(-1) == 1) && matrix.type == type ? matrix
                                                                                   : denseCopy(plan, matrix, type);
}

void planFewRows(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& out, Epilogue epilogue) {
    const Tensor left = withContiguousRows(plan, a, a.type);
    const Tensor right = withContiguousRows(plan, b.transposed(), weightType(b, a.type));
    const int width = left.hasAlignedRows(4) && right.hasAlignedRows(4) ? 4 : 1;
    const Device& device = plan.device();
    FewRowsParams params{out.shape[0], out.shape[1], a.shape[1], 0, left.strides[0], right.strides[0], out.strides[0]};
    // A team grows to a whole cache line per load, and further while the device has room for more work-items.
    const auto grows = [&](int lanes) {
        return lanes < device.groupSize && lanes * width < params.depth &&
               (lanes < 32 || int64_t{lanes} * params.columns < int64_t{device.computeUnits} * 1024);
    };
    while (grows(1 << params.lanes_log2))
        ++params.lanes_log2;

    Program program("few_rows");
    program.define("LEFT_TYPE", left.type).define("RIGHT_TYPE", right.type).define("WIDTH", width);
    program.define("ROWS", params.rows == 1 ? 1 : params.rows <= 4 ? 4 : mostFewRows);
    epilogue.define(program);
    epilogue.addend = reshapeOrCopy(plan, epilogue.addend, {1, 1, 1, params.rows, params.columns});
    const size_t groups = divideUp(params.columns, device.groupSize >> params.lanes_log2);
    Launch& launch = plan.launch(program, {groups, 1, 1}, device.groupSize).in(left).in(right).out(out);
    epilogue.bind(launch);
    launch.value(params);
}

/// A view of `matrices` with two batch axes. `tensor` is its position in the walk over the batch.
Tensor batched(const Tensor& matrices, const Walk& batch, size_t tensor, int outerIndex) {
    Tensor view{
        matrices.storage,
        matrices.type,
        {batch.axes[1].size, batch.axes[0].size, matrices.size(-2), matrices.size(-1)},
        {batch.axes[1].strides[tensor], batch.axes[0].strides[tensor], matrices.stride(-2), matrices.stride(-1)},
        matrices.offset};
    for (size_t axis = 2; axis < batch.axes.size(); ++axis) {
        view.offset += outerIndex % batch.axes[axis].size * batch.axes[axis].strides[tensor];
        outerIndex /= batch.axes[axis].size;
    }
    return view;
}

void planTiled(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& out, Epilogue epilogue) {
    const int m = out.size(-2);
    const int n = out.size(-1);
    const int k = a.size(-1);
    const auto withBatch = [&](const Tensor& matrices) {
        Shape shape = out.shape;
        std::copy(matrices.shape.end() - 2, matrices.shape.end(), shape.end() - 2);
        return matrices.broadcast(shape);
    };
    std::vector<Tensor> operands{withBatch(a), withBatch(b), out};
    if (epilogue.addend)
        operands.push_back(epilogue.addend);
    std::vector<Tensor> corners = operands;
    for (Tensor& corner : corners)
        corner.shape[out.rank() - 1] = corner.shape[out.rank() - 2] = 1;
    Walk batch(corners);
    batch.axes.resize(std::max<size_t>(batch.axes.size(), 2), {1, std::vector<int>(operands.size(), 0)});

    // The kernel has two batch levels. Broadcasts that need more take a launch for each further index.
    const int inner = batch.axes[0].size;
    const int outer = batch.axes[1].size;
    for (int index = 0; index < batch.count() / inner / outer; ++index) {
        Product product;
        product.left = batched(operands[0], batch, 0, index).reshaped({outer, inner, m, k, 1});
        product.right = batched(operands[1], batch, 1, index).reshaped({outer, inner, 1, k, 1, 1, n});
        product.out = batched(out, batch, 2, index).reshaped({outer, inner, 1, m, n});
        product.outSize = {1, 1, n};
        product.channelIsColumn = true;
        if (epilogue.addend)
            epilogue.addend = batched(operands[3], batch, 3, index).reshaped(product.out.shape);
        planProduct(plan, product, epilogue);
    }
}

} // namespace

void planMatMul(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& out, Epilogue epilogue) {
    if (std::min({a.rank(), b.rank(), out.rank()}) < 2)
        throw Unsupported("an operand has fewer than two axes");
    requireEqual("the first operand's inner size", a.size(-1), "the second operand's", b.size(-2));
    requireEqual("the first operand's row count", a.size(-2), "the output's", out.size(-2));
    requireEqual("the second operand's column count", b.size(-1), "the output's", out.size(-1));
    const int n = out.size(-1);
    const int k = a.size(-1);
    CV_Assert(n == 1 || out.stride(-1) == 1);
    if (epilogue.sumsInt8())
        epilogue.guardAgainstOverflow(b);
    epilogue.addend = reshapeOrCopy(plan, epilogue.addend, out.shape);

    // With one right matrix, the batch is just more rows.
    const int rows = out.count() / n;
    const auto flatOut = out.tryReshape({rows, n});
    const auto flatA = a.count() / k == rows ? a.tryReshape({rows, k}) : std::nullopt;
    const auto flatAddend = epilogue.addend ? epilogue.addend.tryReshape({rows, n}) : Tensor();
    if (b.count() != k * int64_t{n} || !flatOut || !flatA || !flatAddend)
        return planTiled(plan, a, b, out, epilogue);
    epilogue.addend = *flatAddend;
    const Tensor flatB = b.reshaped({k, n});
    if (hasFewRows(plan, *flatA, flatB))
        planFewRows(plan, *flatA, flatB, *flatOut, epilogue);
    else
        planTiled(plan, *flatA, flatB, *flatOut, epilogue);
}

Tensor packedForMatMul(Plan& plan, const Tensor& a, const Tensor& b) {
    const Type type = weightType(b, a.type);
    return hasFewRows(plan, a, b) ? withContiguousRows(plan, b.transposed(), type).transposed()
                                  : withContiguousRows(plan, b, type);
}

} // namespace ocl4dnn
