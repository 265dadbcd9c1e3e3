#include "ocl4dnn/ops/product.hpp"

#include "ocl4dnn/ops/product_operands.hpp"

namespace ocl4dnn {
namespace {

ProductParams outputParams(const Product& product, const ProductKernel& kernel, const Epilogue& epilogue) {
    const Tensor& out = product.out;
    ProductParams params{};
    params.rows = product.rows();
    params.columns = product.columns();
    params.depth = kernel.depth;
    params.depth_per_split = kernel.depthPerSplit;
    params.row_tiles = divisor(divideUp(params.rows, kernel.tile.shape.m));
    params.column_tiles = divisor(divideUp(params.columns, kernel.tile.shape.n));
    params.splits = divisor(kernel.splits());
    params.inner_batch = divisor(out.shape[1]);
    params.pixels = divisor(out.shape[4]);
    params.out_width = divisor(product.outSize[2]);
    params.out_height = divisor(product.outSize[1]);
    params.out_batch_stride[0] = out.strides[0];
    params.out_batch_stride[1] = out.strides[1];
    params.out_image_stride = out.strides[2];
    params.out_row_stride = out.strides[3];
    params.channel_batch_stride = params.rows;
    params.aligned_quads = out.hasAlignedRows(4) && (!epilogue.addend || epilogue.addend.hasAlignedRows(4));
    return params;
}

Program tileProgram(const Tile& tile, const ProductOperands& operands) {
    const Family family = tile.family;
    const TileShape& shape = tile.shape;
    Program program(readsChunks(family) ? (usesMma(family) ? "product_mma" : "product_dot")
                                        : (usesMma(family) ? "product_tf32" : "product_fma"));
    program.define("TILE_M", shape.m).define("TILE_N", shape.n).define("TILE_K", shape.k);
    program.define("PART_M", shape.partM).define("PART_N", shape.partN);
    program.define("LEFT_TYPE", operands.left.type).define("LEFT_SIZE", sizeOf(operands.left.type));
    program.define("LEFT_QUADS", operands.leftIsAligned);
    program.define("RIGHT_TYPE", operands.right.type);
    if (readsChunks(family) || !usesMma(family))
        program.define("RIGHT_MODE", static_cast<int>(operands.rightMode));
    if (usesMma(family)) {
        program.define("STAGES", shape.stages).define("STAGES_IN_FLIGHT", shape.stages - 2);
        program.define("THREE_PRODUCTS", family == Family::Tf32x3);
    } else if (readsChunks(family)) {
        program.define("INSTRUCTION", family == Family::Int8Dp4a     ? "DP4A"
                                      : family == Family::Int8KhrDot ? "KHR_DOT"
                                                                     : "PORTABLE");
    }
    if (family == Family::Int8KhrDot)
        program.options = "-cl-std=CL3.0";
    if (shape.registers != 0)
        program.define("LIMITS_REGISTERS", 1).options = "-cl-nv-maxrregcount=" + std::to_string(shape.registers);
    return program;
}

void planFinish(Plan& plan, const Product& product, const Epilogue& epilogue, const Tensor& partial,
                const ProductParams& params) {
    Program program("product_finish");
    program.define("CHANNEL_IS_COLUMN", product.channelIsColumn).define("RIGHT_MODE", 0);
    epilogue.define(program);
    const int quadsPerRow = divideUp(params.columns, 4);
    const int count = product.batches() * params.rows * quadsPerRow;
    // Small groups spread the few sums of a split product over more compute units.
    const int groupSize = std::min(64, plan.device().groupSize);
    Launch& launch = plan.launch(program, {static_cast<size_t>(divideUp(count, groupSize)), 1, 1}, groupSize);
    epilogue.bind(launch.in(partial).out(product.out));
    launch.value(params).value(divisor(quadsPerRow)).value(divisor(params.rows)).value(count);
}

} // namespace

bool Product::isPointwise() const {
    for (int axis = 0; axis < 3; ++axis)
        if (window.size[axis] != 1 || window.pad[axis] != 0 || window.stride[axis] != 1 ||
            outSize[axis] != right.shape[4 + axis])
            return false;
    return true;
}

void planProduct(Plan& plan, const Product& product, const Epilogue& epilogue) {
    const ProductKernel kernel = chooseProductKernel(plan, product, epilogue);
    ProductParams params = outputParams(product, kernel, epilogue);
    const ProductOperands operands = arrangeOperands(plan, product, kernel, params);
    const int parts = product.batches() * kernel.splits();
    Tensor partial;
    if (kernel.splits() > 1)
        partial = plan.scratch({parts, params.rows, divideUp(params.columns, 4) * 4}, Type::F32);

    Program program = tileProgram(kernel.tile, operands);
    program.define("CHANNEL_IS_COLUMN", product.channelIsColumn);
    epilogue.define(program);
    const size_t groups = static_cast<size_t>(params.row_tiles.value) * params.column_tiles.value * parts;
    Launch& launch = plan.launch(program, {groups, 1, 1}, kernel.tile.groupSize());
    launch.in(operands.left).in(operands.right).in(operands.taps).out(product.out).out(partial);
    epilogue.bind(launch);
    launch.value(params);
    if (readsChunks(kernel.tile.family))
        launch.value(operands.left.size(-1));
    if (partial)
        planFinish(plan, product, epilogue, partial, params);
}

} // namespace ocl4dnn
