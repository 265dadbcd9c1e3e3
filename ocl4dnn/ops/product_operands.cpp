#include "ocl4dnn/ops/product_operands.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

using RightMode = ProductOperands::RightMode;
using BitUnits = std::array<unsigned, 3>;
constexpr int firstSpatialAxis = 4;

/// Lays out the bit fields of tap_is_inside() and returns each field's unit. An axis without padding needs none.
BitUnits layOutBounds(const Product& product, ProductParams& params) {
    const Window& window = product.window;
    BitUnits units{};
    int usedBits = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const int size = product.right.shape[firstSpatialAxis + axis];
        const int64_t extent = window.extent(axis, product.outSize[axis]);
        if (window.pad[axis] == 0 && extent <= size)
            continue;
        int guardBit = 0;
        while ((int64_t{1} << guardBit) <= std::max<int64_t>(extent, int64_t{size} + window.pad[axis]))
            ++guardBit;
        if (usedBits + guardBit >= 32)
            throw Unsupported("the padded spatial sizes need more than 32 bits together");
        units[axis] = 1U << usedBits;
        const unsigned guard = units[axis] << guardBit;
        params.guard_bits |= guard;
        params.above_start += guard - window.pad[axis] * units[axis];
        params.below_end += guard + (size - 1 + window.pad[axis]) * units[axis];
        params.position_step[axis] = window.stride[axis] * units[axis];
        usedBits += guardBit + 1;
    }
    return units;
}

/// An (offset, position) pair for each k, which runs over blocks of channels, then taps, then a block's channels.
/// All taps of a block follow each other, so they find its pixels in the cache.
Tensor tapTable(const Tensor& right, const Window& window, int block, const BitUnits& units) {
    const int channels = right.shape[3];
    cv::Mat_<int> table(channels * window.taps(), 2);
    for (int k = 0; k < table.rows; ++k) {
        int tap = k / block % window.taps();
        int offset = (k / block / window.taps() * block + k % block) * right.strides[3];
        unsigned position = 0;
        for (int axis = 2; axis >= 0; --axis) {
            const int distance = tap % window.size[axis] * window.dilation[axis];
            tap /= window.size[axis];
            offset += (distance - window.pad[axis]) * right.strides[firstSpatialAxis + axis];
            position += distance * units[axis];
        }
        table(k, 0) = offset;
        table(k, 1) = static_cast<int>(position);
    }
    return Tensor::constant(table);
}

/// A dense copy that does not repeat what the batch axes broadcast.
Tensor compactCopy(Plan& plan, const Tensor& tensor, Type type) {
    Tensor compact = tensor;
    for (int axis = 0; axis < 2; ++axis)
        if (compact.strides[axis] == 0)
            compact.shape[axis] = 1;
    return denseCopy(plan, compact, type).broadcast(tensor.shape);
}

/// Dense FP32 weights, with zeros after each row up to a whole quad.
Tensor paddedToQuads(const Tensor& weights) {
    const int depth = weights.size(-1);
    const cv::Mat rows(weights.count() / depth, depth, CV_32F,
                       weights.storage->host.data + weights.offset * sizeof(float));
    cv::Mat padded;
    cv::copyMakeBorder(rows, padded, 0, 0, 0, -depth & 3, cv::BORDER_CONSTANT);
    Shape shape = weights.shape;
    shape.back() = padded.cols;
    return Tensor::constant(padded).reshaped(shape);
}

ProductOperands arrangeFloats(Plan& plan, const Product& product, const Tile& tile, ProductParams& params) {
    const int tileDepth = tile.shape.k;
    ProductOperands operands;
    const Type storage = product.left.type == Type::F16 ? Type::F16 : product.right.type;
    operands.right = product.right;
    const Type rightType = weightType(product.right, storage);
    if (rightType != product.right.type || (product.right.stride(-1) != 1 && product.right.size(-1) != 1))
        operands.right = compactCopy(plan, product.right, rightType);

    const BitUnits units = layOutBounds(product, params);
    const bool needsTable = product.window.taps() > 1 || params.guard_bits != 0;
    const int block = needsTable && product.channels() % tileDepth == 0 ? tileDepth : 1;
    if (needsTable)
        operands.taps = tapTable(operands.right, product.window, block, units);
    operands.rightMode = needsTable && block == 1 ? RightMode::Taps : RightMode::Blocks;
    if (product.isPointwise()) {
        Shape flat(operands.right.shape.begin(), operands.right.shape.begin() + firstSpatialAxis);
        flat.push_back(product.out.shape[4]);
        const auto rows = operands.right.tryReshape(flat);
        if (rows && rows->hasAlignedRows(4))
            operands.rightMode = RightMode::Quads;
    }

    const Shape& shape = product.left.shape;
    const Shape rows{shape[0], shape[1], shape[2], product.depth()};
    const Tensor blocked = product.left.reshaped({shape[0], shape[1], shape[2], shape[3] / block, block, shape[4]})
                               .permuted({0, 1, 2, 3, 5, 4});
    const auto view = blocked.tryReshape(rows);
    const Type leftType = weightType(product.left, storage);
    const bool usable = view && leftType == view->type && (view->stride(-1) == 1 || view->size(-1) == 1);
    operands.left = usable ? *view : compactCopy(plan, blocked, leftType).reshaped(rows);
    // A first layer's three channels would otherwise need a program of their own.
    if (usesMma(tile.family) && product.depth() % 4 != 0 && operands.left.storage->kind == Storage::Kind::Constant &&
        operands.left.isDense())
        operands.left = paddedToQuads(operands.left);
    operands.leftIsAligned = operands.left.hasAlignedRows(4);
    return operands;
}

/// The taps along the width that become channels, and how they slide.
struct Fold {
    int taps = 1;
    int stride = 1;
    int dilation = 1;
};

/// [image][group][channel][depth][height][width] to [image][group][chunk][padded depth, height and width],
/// in a tensor of int32 whose shape and strides count chunks.
Tensor packChunks(Plan& plan, const Tensor& in, Family family, const Window::Triple& pad, const Window::Triple& padded,
                  int fill, Fold fold) {
    const int length = chunkLength(family);
    const Shape shape{in.shape[0], in.shape[1], divideUp(in.shape[2] * fold.taps, length),
                      padded[0],   padded[1],   padded[2]};
    PackParams params{};
    params.count = elementCount(shape);
    for (int axis = 0; axis < 3; ++axis) {
        params.padded_size[axis] = divisor(padded[axis]);
        params.in_size[axis] = in.shape[3 + axis];
        params.pad[axis] = pad[axis];
        params.pixel_stride[axis] = in.strides[3 + axis];
    }
    params.chunks = divisor(shape[2]);
    params.groups = divisor(shape[1]);
    params.channels = in.shape[2];
    params.image_stride = in.strides[0];
    params.group_stride = in.strides[1];
    params.channel_stride = in.strides[2];
    params.fill = fill;
    params.folded_taps = divisor(fold.taps);
    params.fold_stride = fold.stride;
    params.fold_dilation = fold.dilation;
    params.aligned_channels = in.shape[2] % length == 0 && in.permuted({0, 1, 3, 4, 5, 2}).hasAlignedRows(4);

    const Tensor memory = plan.derivedFrom(in, {params.count, 4}, Type::I32);
    Program program("pack");
    program.define("IN_TYPE", in.type).define("PACKS_HALVES", family == Family::Half);
    program.define("VALUE", family == Family::Half ? "float" : "char").define("FOLDS", fold.taps > 1);
    plan.launch(program, params.count).in(in).out(memory).value(params);
    return {memory.storage, Type::I32, shape, denseStrides(shape), 0};
}

ProductOperands arrangeChunks(Plan& plan, const Product& product, const ProductKernel& kernel, Window& window) {
    const Family family = kernel.tile.family;
    ProductOperands operands;
    Tensor image = product.right.at(0, 0).permuted({1, 0, 2, 3, 4, 5});
    Window::Triple padded{};
    for (int axis = 0; axis < 3; ++axis) {
        const int outputs = product.outSize[axis];
        // Pixels that a strided window of one skips need no packing.
        if (window.size[axis] == 1 && window.pad[axis] == 0 && window.extent(axis, outputs) <= image.shape[3 + axis]) {
            image = image.sliced(3 + axis, 0, outputs, window.stride[axis]);
            window.stride[axis] = 1;
        }
        padded[axis] = static_cast<int>(std::min(window.extent(axis, outputs), maxElements + 1));
    }
    Fold fold;
    if (foldedTaps(product, family) > 1) {
        fold = {window.size[2], window.stride[2], window.dilation[2]};
        padded[2] = product.outSize[2];
        window.size[2] = window.stride[2] = 1;
    }
    const Tensor right =
        packChunks(plan, image, family, window.pad, padded, product.fill, fold).permuted({1, 0, 2, 3, 4, 5});
    Shape batched = right.shape;
    batched.insert(batched.begin(), 1);
    operands.right = right.broadcast(batched);
    window.pad = {0, 0, 0};
    if (window.taps() > 1)
        operands.taps = tapTable(operands.right, window, 1, {});

    const Shape& shape = product.left.shape;
    if (family != Family::Half && product.window.taps() == 1 && product.left.strides[3] == 1) {
        operands.left = product.left.at(4, 0);
        operands.leftIsAligned = operands.left.hasAlignedRows(16);
        // Activations are read where they lie, at any length, so that a fully connected layer is one launch.
        if (operands.leftIsAligned || !product.left.isConstant())
            return operands;
    }
    const Tensor rows = product.left.reshaped({shape[1], shape[2], shape[3], 1, window.taps(), fold.taps});
    const Shape packed{1, shape[1], shape[2], kernel.depth * chunkLength(family)};
    operands.left = {packChunks(plan, rows, family, {0, 0, 0}, {1, window.taps(), 1}, 0, {fold.taps}).storage,
                     family == Family::Half ? Type::F16 : Type::I8, packed, denseStrides(packed), 0};
    operands.leftIsAligned = true;
    return operands;
}

} // namespace

ProductOperands arrangeOperands(Plan& plan, const Product& product, const ProductKernel& kernel,
                                ProductParams& params) {
    Window window = product.window;
    ProductOperands operands = readsChunks(kernel.tile.family) ? arrangeChunks(plan, product, kernel, window)
                                                               : arrangeFloats(plan, product, kernel.tile, params);
    for (int level = 0; level < 2; ++level) {
        params.left_batch_stride[level] = operands.left.strides[level];
        params.right_batch_stride[level] = operands.right.strides[level];
    }
    params.right_mode = static_cast<int>(operands.rightMode);
    params.left_row_stride = operands.left.strides[2];
    params.right_image_stride = operands.right.strides[2];
    params.right_depth_stride = operands.right.strides[3];
    for (int axis = 0; axis < 3; ++axis)
        if (product.outSize[axis] > 1)
            params.right_pixel_stride[axis] = window.stride[axis] * operands.right.strides[firstSpatialAxis + axis];
    return operands;
}

} // namespace ocl4dnn
