#include "ocl4dnn/ops/convolution.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

int pixelCount(const Tensor& images) {
    return elementCount(images.shape, 2, images.rank());
}

/// `wide` has the channels that the weights' first axis counts, `narrow` those that the groups share out.
int validatedGroups(const Convolution& convolution, const Tensor& wide, const Tensor& narrow) {
    const Tensor& weights = convolution.weights;
    requireEqual("the weights' rank", weights.rank(), "the input's", convolution.in.rank());
    requireEqual("the output's rank", convolution.out.rank(), "the input's", convolution.in.rank());
    requireEqual("the output's batch size", convolution.out.shape[0], "the input's", convolution.in.shape[0]);
    requireEqual("the weights' first size", weights.shape[0], "the channel count", wide.shape[1]);
    for (int axis = 0; axis < 3; ++axis)
        requireEqual("the weights' window size", Window::spatial(weights.shape)[axis], "the kernel size",
                     convolution.window.size[axis]);
    const int groups = narrow.shape[1] / weights.shape[1];
    if (groups * weights.shape[1] != narrow.shape[1] || wide.shape[1] % groups != 0)
        reject(cv::format("weights %s do not divide %d input and %d output channels into groups",
                          toString(weights.shape).c_str(), convolution.in.shape[1], convolution.out.shape[1]));
    return groups;
}

std::vector<int> channelsLastOrder(int rank) {
    return rank == 3 ? std::vector{0, 2, 1} : std::vector{0, 2, 3, 1};
}

void planDepthwise(Plan& plan, const Convolution& convolution, const Epilogue& epilogue) {
    const Window& window = convolution.window;
    const Tensor& out = convolution.out;
    const bool planes = Window::hasPlanes(convolution.in);
    Program program("depthwise");
    int strip = 1;
    int columns = 1;
    int channels = 1;
    // The weights of a fixed window live in registers, which 7x7 still fit.
    if (convolution.in.rank() < 5 && window.dilation == Window::Triple{1, 1, 1} && window.taps() <= 49 &&
        window.stride[1] <= 2) {
        strip = window.stripLength(convolution.out.shape, plan.device().computeUnits);
        // Where there is that much work, instructions are the limit, and quads take fewer.
        if (strip == Window::longestStrip && window.stride[2] <= 2 && window.pad[2] < window.size[2] &&
            convolution.in.hasAlignedRows(4) && convolution.out.hasAlignedRows(4)) {
            strip = 4;
            columns = 4;
            program.define("STRIDE_X", window.stride[2]).define("PAD_X", window.pad[2]);
        }
        const bool isTight = plan.device().hasFewRegisters;
        if (!planes && window.taps() <= (isTight ? 9 : 25) && convolution.in.shape[1] == out.shape[1] &&
            allHaveQuads({convolution.in.permuted(channelsLastOrder(out.rank())), Window::byPixel(out)}) &&
            allHaveQuads(epilogue.operands)) {
            channels = 4;
            strip = std::min(strip, window.taps() <= 9 && !isTight ? 4 : 2);
            strip = out.count() / plan.device().computeUnits < 8192 ? 1 : strip;
        }
        program.define("SIZE_X", window.size[2]).define("SIZE_Y", window.size[1]);
        program.define("STRIDE_Y", strip == 1 ? 1 : window.stride[1]);
    }
    // Neighbouring work-items read the weights of neighbouring channels, unless they share a plane.
    const Tensor taps = reshapeOrCopy(plan, convolution.weights, {out.shape[1], window.taps()});
    const Tensor weights = planes ? asDense(plan, taps) : denseCopy(plan, taps.transposed(), taps.type).transposed();
    program.define("STRIP", strip).define("COLUMNS", columns).define("PLANES", planes).define("ALIGNED", channels == 4);
    program.define("IN_TYPE", convolution.in.type).define("WEIGHT_TYPE", weights.type).define("OUT_TYPE", out.type);
    epilogue.define(program);

    const Window::Triple size = Window::spatial(out.shape);
    DepthwiseParams params{};
    params.channel_multiplier = divisor(out.shape[1] / convolution.in.shape[1]);
    params.strips = divisor(divideUp(size[1], strip));
    params.across = divisor(size[2] / columns);
    params.count = out.count() / size[1] / columns / channels * params.strips.value;
    params.weight_channel_stride = weights.strides[0];
    params.weight_tap_stride = weights.strides[1];
    params.fill = convolution.fill;
    Launch& launch = plan.launch(program, params.count).in(convolution.in).in(weights).out(out);
    epilogue.bind(launch);
    launch.value(window.params(convolution.in, out)).value(params);
}

/// A product without its right operand and its output.
Product productOver(const Tensor& in, int groups) {
    const Window::Triple size = Window::spatial(in.shape);
    Product product;
    product.left = in.reshaped({1, in.shape[0], groups, in.shape[1] / groups, size[0], size[1], size[2]})
                       .permuted({0, 2, 1, 3, 4, 5, 6});
    product.outSize = size;
    product.isConvolution = true;
    return product;
}

/// Each input pixel's contribution to every tap is one product; the taps are then added where they land.
void planTransposed(Plan& plan, const Convolution& convolution, int groups, const Epilogue& epilogue) {
    const Tensor& in = convolution.in;
    const Tensor& out = convolution.out;
    const int taps = convolution.window.taps();
    const int columns = elementCount({out.shape[1], taps});
    // The patches lie as the output does, so that adding them is coalesced. Groups keep each channel's taps together.
    const bool planes = Window::hasPlanes(out) || groups > 1;
    const Tensor patches = planes ? plan.scratch({in.shape[0], columns, pixelCount(in)}, Type::F32)
                                  : plan.scratch({in.shape[0], pixelCount(in), columns}, Type::F32).transposed();
    const Tensor weights = reshapeOrCopy(plan, convolution.weights, {in.shape[1], out.shape[1] / groups, taps});
    Product product = productOver(in, groups);
    product.right = reshapeOrCopy(plan, planes ? weights : weights.transposed(),
                                  {1, groups, in.shape[1] / groups, 1, columns / groups})
                        .permuted({0, 1, 4, 3, 2});
    product.out = Window::byPixel(patches, groups);
    planProduct(plan, product, Epilogue(Expr::sum(), patches.shape, 1));

    const Tensor byTap =
        planes ? patches.reshaped({in.shape[0], out.shape[1], taps, pixelCount(in)})
               : patches.reshaped({in.shape[0], taps, out.shape[1], pixelCount(in)}).permuted({0, 2, 1, 3});
    Shape perTap = in.shape;
    perTap[1] = out.shape[1];
    Program program("overlap_add");
    program.define("PLANES", planes).define("OUT_TYPE", out.type).define("FLAT", in.rank() < 5);
    program.define("DILATED", convolution.window.dilation != Window::Triple{1, 1, 1});
    epilogue.define(program);
    Launch& launch = plan.launch(program, out.count()).in(patches).out(out);
    epilogue.bind(launch);
    launch.value(convolution.window.params(byTap.at(2, 0).reshaped(perTap), out))
        .value(byTap.strides[2])
        .value(out.count());
}

/// The part of a transposed convolution that gives some of the outputs along one axis.
Convolution partOf(Convolution whole, int axis, int first, int count) {
    const Shape shape = whole.out.shape;
    whole.out = whole.out.sliced(axis, first, count);
    Expr::forEach(whole.epilogue, Expr::Kind::Input,
                  [&](Expr& leaf) { leaf.tensor = leaf.tensor.broadcast(shape).sliced(axis, first, count); });
    if (axis == 0) {
        whole.in = whole.in.sliced(0, first, count);
        return whole;
    }
    const int windowAxis = axis + 3 - whole.in.rank();
    const int stride = whole.window.stride[windowAxis];
    int& pad = whole.window.pad[windowAxis];
    const int last = std::min((first + count - 1 + pad) / stride, whole.in.shape[axis] - 1);
    const int start =
        std::clamp((first + pad - static_cast<int>(whole.window.extent(windowAxis, 1)) + 1) / stride, 0, last);
    whole.in = whole.in.sliced(axis, start, last - start + 1);
    pad += first - start * stride;
    return whole;
}

/// Halves a transposed convolution whose patches would take too much memory. False if it need not, or cannot.
bool planInHalves(Plan& plan, const Convolution& convolution) {
    const Shape& shape = convolution.out.shape;
    const double patches = 1.0 * shape[0] * shape[1] * convolution.window.taps() * pixelCount(convolution.in);
    int axis = shape[0] > 1 ? 0 : 2;
    while (shape[axis] == 1 && axis + 1 < convolution.out.rank())
        ++axis;
    if (patches * sizeof(float) <= static_cast<double>(plan.largestPiece()) || shape[axis] == 1)
        return false;
    const int half = shape[axis] / 2;
    planConvolution(plan, partOf(convolution, axis, 0, half));
    planConvolution(plan, partOf(convolution, axis, half, shape[axis] - half));
    return true;
}

/// With a few outputs, most of a tile's columns would be idle. So each row of a tall window gets columns of its own,
/// which loads the input that many times less, and a formula adds the rows' sums. False if that would not pay.
bool planByWindowRows(Plan& plan, const Convolution& convolution) {
    const Tensor& out = convolution.out;
    const Window& window = convolution.window;
    const int outputs = out.shape[1];
    const int rows = window.size[1];
    if (out.rank() != 4 || !isFloat(convolution.in.type) || !isFloat(out.type) || window.stride[1] != 1)
        return false;
    const bool isNarrow = outputs <= 4 && rows >= 5 && rows * outputs <= 32 && convolution.in.shape[1] >= 8;
    const double loads = 1.0 * out.shape[0] * pixelCount(out) * convolution.in.shape[1] * window.taps();
    const double leastLoadsPerUnit = 1e5;
    const int64_t height = window.extent(1, out.shape[2]);
    if (!isNarrow || loads < leastLoadsPerUnit * plan.device().computeUnits ||
        sizeof(float) * out.shape[0] * rows * outputs * out.shape[3] * height > plan.largestPiece())
        return false;
    Convolution byRow = convolution;
    byRow.window.size[1] = byRow.window.dilation[1] = 1;
    byRow.weights = reshapeOrCopy(plan, convolution.weights.permuted({2, 0, 1, 3}),
                                  {rows * outputs, convolution.in.shape[1], 1, window.size[2]});
    byRow.out = plan.scratch({out.shape[0], rows * outputs, static_cast<int>(height), out.shape[3]}, Type::F32);
    byRow.epilogue = Expr::sum();
    planConvolution(plan, byRow);
    const auto sumsOf = [&](int row) {
        return byRow.out.sliced(1, row * outputs, outputs).sliced(2, row * window.dilation[1], out.shape[2]);
    };
    Expr total = sumsOf(0);
    for (int row = 1; row < rows; ++row)
        total = call("add", {std::move(total), sumsOf(row)});
    planAssign(plan, out, convolution.epilogue.of(total));
    return true;
}

} // namespace

void arrangeByPixel(Plan& plan, std::vector<Tensor>& operands, int groups) {
    for (Tensor& operand : operands)
        if (operand)
            operand = Window::byPixel(reshapeOrCopy(plan, operand, Window::flat(operand.shape)), groups);
}

Product productOf(Plan& plan, const Convolution& convolution, int groups) {
    const Tensor& weights = convolution.weights;
    Product product = productOver(convolution.in, groups);
    product.window = convolution.window;
    product.right =
        reshapeOrCopy(plan, weights, {1, groups, weights.shape[0] / groups, weights.shape[1], product.window.taps()})
            .transposed();
    product.out = Window::byPixel(convolution.out, groups);
    product.outSize = Window::spatial(convolution.out.shape);
    product.fill = convolution.fill;
    product.prologue = Prologue(convolution.prologue, convolution.in.shape);
    arrangeByPixel(plan, product.prologue.operands, groups);
    return product;
}

std::optional<MatMul> asFullyConnected(const Convolution& convolution) {
    const auto& [in, weights, out, window, epilogue, fill, prologue, isTransposed] = convolution;
    if (isTransposed || weights.shape[1] != in.shape[1] || pixelCount(out) != 1 || prologue.kind != Expr::Kind::Sum ||
        window.size != Window::spatial(in.shape) || window.pad != Window::Triple{0, 0, 0} ||
        window.dilation != Window::Triple{1, 1, 1})
        return std::nullopt;
    const int depth = in.count() / in.shape[0];
    const auto rows = in.tryReshape({in.shape[0], depth});
    const auto columns = weights.tryReshape({out.shape[1], depth});
    if (!rows || !columns)
        return std::nullopt;
    MatMul product{*rows, columns->transposed(), out.reshaped({out.shape[0], out.shape[1]}), epilogue};
    Expr::forEach(product.epilogue, Expr::Kind::Input, [&](Expr& leaf) {
        leaf.tensor = leaf.tensor.broadcast(convolution.out.shape).reshaped(product.out.shape);
    });
    return product;
}

bool Convolution::takesPrologue(const Expr& formula) const {
    bool variesWithPixel = false;
    Expr::forEach(formula, Expr::Kind::Input, [&](const Expr& leaf) {
        for (int axis = 2; axis < in.rank(); ++axis)
            variesWithPixel |= in.shape[axis] > 1 && leaf.tensor.strides[axis] != 0;
    });
    return !variesWithPixel && !isTransposed && !isDepthwise() && (window.taps() == 1 || weights.shape[1] % 4 == 0);
}

void planConvolution(Plan& plan, Convolution convolution) {
    const Tensor& in = convolution.in;
    Tensor& out = convolution.out;
    const int groups =
        convolution.isTransposed ? validatedGroups(convolution, in, out) : validatedGroups(convolution, out, in);
    if (const std::optional<MatMul> product = asFullyConnected(convolution))
        return planMatMul(plan, *product);
    if (convolution.isTransposed ? planInHalves(plan, convolution) : groups == 1 && planByWindowRows(plan, convolution))
        return;

    Epilogue epilogue(convolution.epilogue, out.shape, 1, in.type == Type::I8);
    out = epilogue.deliverTo(out);
    if (in.type == Type::I8)
        epilogue.guardAgainstOverflow(convolution.weights);
    Outputs outputs(plan);
    out = outputs.reshapable(out, Window::flat(out.shape));
    arrangeByPixel(plan, epilogue.operands, convolution.isTransposed || convolution.isDepthwise() ? 1 : groups);
    if (convolution.isTransposed)
        planTransposed(plan, convolution, groups, epilogue);
    else if (convolution.isDepthwise())
        planDepthwise(plan, convolution, epilogue);
    else
        planProduct(plan, productOf(plan, convolution, groups), epilogue);
    outputs.deliver();
}

} // namespace ocl4dnn
