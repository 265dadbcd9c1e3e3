#include "ocl4dnn/ops/winograd.hpp"

#include "ocl4dnn/ops/product_choice.hpp"

namespace ocl4dnn {
namespace {

constexpr int points = 36;

/// With fewer channels the transforms cost more than the products save, and their rounding outweighs the sum's.
constexpr int leastChannels = 64;

/// The transformed tensors are over twice the size of the blobs. This bounds the memory that they add.
constexpr double mostTransformedBytes = 32 << 20;

bool applies(const Plan& plan, const Convolution& convolution) {
    const auto& [in, weights, out, window, fill] = convolution;
    const Window::Triple ones{1, 1, 1};
    // The transforms multiply rounding errors about tenfold, which only FP32 has room for.
    return plan.settings().precision == Precision::Fp32 && in.type == Type::F32 && weights.type == Type::F32 &&
           weights.isConstant() && in.rank() == 4 && window.size == Window::Triple{1, 3, 3} && window.stride == ones &&
           window.dilation == ones && weights.shape[1] == in.shape[1] &&
           std::min(in.shape[1], out.shape[1]) >= leastChannels;
}

/// One product per point: [point][output][input] times [point][input][tile].
Product pointProducts(const Tensor& weights, const Tensor& tiles, const Tensor& sums) {
    Product product;
    product.left = weights.reshaped({1, points, weights.shape[1], weights.shape[2], 1});
    product.right = tiles.reshaped({1, points, 1, tiles.shape[1], 1, 1, tiles.shape[2]});
    product.out = sums.reshaped({1, points, 1, sums.shape[1], sums.shape[2]});
    product.outSize = {1, 1, tiles.shape[2]};
    return product;
}

} // namespace

bool tryWinograd(Plan& plan, const Convolution& convolution, const Product& direct, const Epilogue& epilogue) {
    if (!applies(plan, convolution))
        return false;
    const auto& [in, weights, out, window, fill] = convolution;
    const int inputs = in.shape[1];
    const int outputs = out.shape[1];
    const int across = divideUp(out.shape[3], 4);
    const int down = divideUp(out.shape[2], 4);
    const int tiles = divideUp(in.shape[0] * down * across, 4) * 4;
    if (4.0 * points * std::max(inputs, outputs) * std::max(tiles, std::min(inputs, outputs)) > mostTransformedBytes)
        return false;

    const std::array<Shape, 3> shapes{{{points, outputs, inputs}, {points, inputs, tiles}, {points, outputs, tiles}}};
    const auto standIn = [&](int index) { return Tensor::slot(0, shapes[index], Type::F32); };
    const SplitCost pass = splitCostFor(plan.device());
    // Each transform is a pass over memory, and the larger weights come from memory too.
    const double moved = 1.0 * elementCount(shapes[0]) + elementCount(shapes[1]) + elementCount(shapes[2]);
    const double time = estimateProductTime(plan, pointProducts(standIn(0), standIn(1), standIn(2))) + 2 * pass.launch +
                        pass.perPartialSum * moved;
    Choice choice{"3x3 " + describeProduct(plan, direct, epilogue), {"direct", "winograd"}};
    // It must win clearly, since it also costs memory, programs and a little accuracy.
    if (time < 0.9 * estimateProductTime(plan, direct))
        std::swap(choice.candidates[0], choice.candidates[1]);
    if (choice.candidates[plan.choose(choice)] != "winograd")
        return false;

    const Tensor transformedWeights = plan.derivedFrom(weights, shapes[0], Type::F32);
    const Tensor transformedInput = plan.scratch(shapes[1], Type::F32);
    const Tensor sums = plan.scratch(shapes[2], Type::F32);
    const WindowParams geometry = window.params(in.shape, out.shape);
    const WinogradParams params{in.shape[0],          inputs, outputs, divisor(tiles), divisor(down), divisor(across),
                                out.hasAlignedRows(4)};
    plan.launch(Program("winograd_weights"), outputs * inputs)
        .in(weights)
        .out(transformedWeights)
        .value(outputs * inputs);
    plan.launch(Program("winograd_input"), inputs * tiles).in(in).out(transformedInput).value(geometry).value(params);
    planProduct(plan, pointProducts(transformedWeights, transformedInput, sums),
                Epilogue(Expr::sum(), sums.reshaped({points * outputs, tiles}), 0));

    Program program("winograd_output");
    epilogue.define(program);
    Launch& launch = plan.launch(program, outputs * tiles).in(sums).in(in).in(weights).out(out);
    epilogue.bind(launch);
    launch.value(geometry).value(params);
    return true;
}

} // namespace ocl4dnn
