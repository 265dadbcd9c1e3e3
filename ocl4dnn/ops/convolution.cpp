#include "ocl4dnn/ops/convolution.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/winograd.hpp"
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

/// The arguments of the kernels with one work-item per output, or per strip of outputs.
void launchPlanes(Plan& plan, Program program, const std::vector<Tensor>& inputs, const Convolution& convolution,
                  Epilogue epilogue, int strip = 1, int columns = 1) {
    const Tensor& out = convolution.out;
    const Window::Triple size = Window::spatial(out.shape);
    PlaneParams params{};
    params.channels = divisor(out.shape[1]);
    params.channel_multiplier = divisor(std::max(1, out.shape[1] / convolution.in.shape[1]));
    params.strips = divisor(divideUp(size[1], strip));
    params.across = divisor(size[2] / columns);
    params.count = out.count() / size[1] / columns * params.strips.value;
    params.fill = convolution.fill;
    epilogue.addend = reshapeOrCopy(plan, epilogue.addend, {1, 1, out.shape[0], out.shape[1], pixelCount(out)});
    epilogue.define(program);
    Launch& launch = plan.launch(std::move(program), params.count);
    for (const Tensor& input : inputs)
        launch.in(input);
    epilogue.bind(launch.out(out));
    launch.value(convolution.window.params(convolution.in.shape, out.shape)).value(params);
}

void planDepthwise(Plan& plan, const Convolution& convolution, const Epilogue& epilogue) {
    const Window& window = convolution.window;
    Program program("depthwise");
    int strip = 1;
    int columns = 1;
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
        program.define("SIZE_X", window.size[2]).define("SIZE_Y", window.size[1]);
        program.define("STRIDE_Y", strip == 1 ? 1 : window.stride[1]);
    }
    program.define("STRIP", strip).define("COLUMNS", columns).define("IN_TYPE", convolution.in.type);
    program.define("WEIGHT_TYPE", convolution.weights.type);
    launchPlanes(plan, program, {convolution.in, convolution.weights}, convolution, epilogue, strip, columns);
}

/// [image][group * channel][pixels...] as [1][group][image][channel] followed by `tail`.
Tensor byGroup(Plan& plan, const Tensor& images, int groups, const Shape& tail) {
    if (!images)
        return images;
    Shape shape{1, images.shape[0], groups, images.shape[1] / groups};
    shape.insert(shape.end(), tail.begin(), tail.end());
    Tensor view = reshapeOrCopy(plan, images, shape);
    std::swap(view.shape[1], view.shape[2]);
    std::swap(view.strides[1], view.strides[2]);
    return view;
}

Tensor inputByGroup(Plan& plan, const Tensor& in, int groups) {
    const Window::Triple size = Window::spatial(in.shape);
    return byGroup(plan, in, groups, {size.begin(), size.end()});
}

} // namespace

void planConvolution(Plan& plan, const Convolution& convolution, Epilogue epilogue) {
    const auto& [in, weights, out, window, fill] = convolution;
    const int groups = validatedGroups(convolution, out, in);
    if (epilogue.sumsInt8())
        epilogue.guardAgainstOverflow(weights);
    if (weights.shape[1] == 1 && groups > 1)
        return planDepthwise(plan, convolution, epilogue);
    // A window that covers the whole image is a fully connected layer.
    if (groups == 1 && pixelCount(out) == 1 && window.size == Window::spatial(in.shape) &&
        window.pad == Window::Triple{0, 0, 0} && window.dilation == Window::Triple{1, 1, 1}) {
        const int depth = in.count() / in.shape[0];
        return planMatMul(plan, in.reshaped({in.shape[0], depth}), weights.reshaped({out.shape[1], depth}).transposed(),
                          out.reshaped({out.shape[0], out.shape[1]}), epilogue);
    }
    Product product;
    product.left = weights.reshaped({1, groups, out.shape[1] / groups, weights.shape[1], window.taps()});
    product.right = inputByGroup(plan, in, groups);
    product.out = byGroup(plan, out, groups, {pixelCount(out)});
    product.window = window;
    product.outSize = Window::spatial(out.shape);
    product.fill = fill;
    epilogue.addend = byGroup(plan, epilogue.addend, groups, {pixelCount(out)});
    if (!tryWinograd(plan, convolution, product, epilogue))
        planProduct(plan, product, epilogue);
}

void planTransposedConvolution(Plan& plan, const Convolution& convolution, Epilogue epilogue) {
    const auto& [in, weights, out, window, fill] = convolution;
    if (in.rank() != 4 || window.dilation != Window::Triple{1, 1, 1})
        throw Unsupported("transposed convolution covers two spatial axes without dilation");
    const int groups = validatedGroups(convolution, in, out);
    // Each input pixel's contribution to every tap is one product; the taps are then added where they land.
    const int patchRows = elementCount({out.shape[1], window.taps()});
    const Tensor patches = plan.scratch({in.shape[0], patchRows, pixelCount(in)}, Type::F32);
    Product product;
    product.left = weights.reshaped({1, groups, in.shape[1] / groups, patchRows / groups, 1}).permuted({0, 1, 3, 2, 4});
    product.right = inputByGroup(plan, in, groups);
    product.out = byGroup(plan, patches, groups, {pixelCount(in)});
    product.outSize = Window::spatial(in.shape);
    planProduct(plan, product, Epilogue(Expr::sum(), patches, 1));
    launchPlanes(plan, Program("overlap_add"), {patches}, convolution, std::move(epilogue));
}

} // namespace ocl4dnn
