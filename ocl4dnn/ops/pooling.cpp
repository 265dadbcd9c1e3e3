#include "ocl4dnn/ops/pooling.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/reduction.hpp"
#include "ocl4dnn/runtime/error.hpp"

#include <numeric>

namespace ocl4dnn {
namespace {

/// A team per plane, where one work-item would read the whole plane alone.
void planGlobal(Plan& plan, const Pooling& pooling) {
    const Tensor& in = pooling.in;
    const Tensor& out = pooling.out;
    const int area = in.count() / out.count();
    std::vector<int> axes(in.rank() - 2);
    std::iota(axes.begin(), axes.end(), 2);
    if (pooling.kind == Pooling::Kind::Max)
        return planReduce(plan, Reduction::Max, in, axes, out);
    const bool averages = pooling.kind == Pooling::Kind::Average;
    if (in.type != Type::I8)
        return planReduce(plan, averages ? Reduction::Mean : Reduction::Sum, in, axes, out);
    const Tensor means = plan.scratch(out.shape, Type::F32);
    planReduce(plan, Reduction::Mean, in, axes, means);
    const float scale = pooling.multiplier * static_cast<float>(averages ? 1 : area);
    const Expr real = call("dequantize", {means, scale, static_cast<float>(pooling.inZeroPoint)});
    planAssign(plan, out, call("quantize", {real, 1.0F, static_cast<float>(pooling.outZeroPoint)}));
}

} // namespace

bool Pooling::isGlobal() const {
    return !indices && window.size == Window::spatial(in.shape) && window.pad == Window::Triple{0, 0, 0} &&
           window.dilation == Window::Triple{1, 1, 1} && Window::spatial(out.shape) == Window::Triple{1, 1, 1};
}

void planPooling(Plan& plan, const Pooling& pooling) {
    const Tensor& in = pooling.in;
    const Window& window = pooling.window;
    requireEqual("the output's rank", pooling.out.rank(), "the input's", in.rank());
    requireEqual("the output's plane count", elementCount(pooling.out.shape, 0, 2), "the input's",
                 elementCount(in.shape, 0, 2));
    requireSameKind(in, pooling.out);
    if (pooling.isGlobal())
        return planGlobal(plan, pooling);

    const bool fixedWindow = in.rank() < 5 && window.taps() <= 25 && window.dilation == Window::Triple{1, 1, 1};
    const int strip = fixedWindow ? window.stripLength(pooling.out.shape, plan.device().computeUnits) : 1;
    const int rows = Window::spatial(pooling.out.shape)[1];
    PoolParams params{};
    params.strips = divisor(divideUp(rows, strip));
    params.count = pooling.out.count() / rows * params.strips.value;
    std::copy(pooling.padEnd.begin(), pooling.padEnd.end(), params.pad_end);
    params.counts_padding = pooling.countsPadding;
    params.in_zero_point = pooling.inZeroPoint;
    params.out_zero_point = pooling.outZeroPoint;
    params.multiplier = pooling.multiplier;
    Program program("pool");
    program.define("IN_TYPE", in.type).define("OUT_TYPE", pooling.out.type).define("PLANES", Window::hasPlanes(in));
    program.define("INDEX_TYPE", pooling.indices ? pooling.indices.type : Type::F32);
    program.define("MAXIMUM", pooling.kind == Pooling::Kind::Max);
    program.define("AVERAGE", pooling.kind == Pooling::Kind::Average).define("QUANTIZED", in.type == Type::I8);
    program.define("FLAT", in.rank() < 5).define("INDICES", static_cast<bool>(pooling.indices));
    program.define("STRIP", strip).define("STRIDE_Y", strip == 1 ? 1 : window.stride[1]);
    if (fixedWindow)
        program.define("SIZE_X", window.size[2]).define("SIZE_Y", window.size[1]);
    Outputs outputs(plan);
    const Tensor out =
        pooling.indices ? outputs.dense(pooling.out) : outputs.reshapable(pooling.out, Window::flat(pooling.out.shape));
    const Tensor indices = outputs.dense(pooling.indices);
    plan.launch(program, params.count).in(in).out(out).out(indices).value(window.params(in, out)).value(params);
    outputs.deliver();
}

void planUnpooling(Plan& plan, const Tensor& in, const Tensor& indices, const Tensor& out, const Window& window) {
    requireEqual("the input's rank", in.rank(), "the rank that unpooling takes", 4);
    requireEqual("the number of indices", indices.count(), "the number of values", in.count());
    requireEqual("the output's plane count", elementCount(out.shape, 0, 2), "the input's",
                 elementCount(in.shape, 0, 2));
    planAssign(plan, out, 0.0F);
    Program program("unpool");
    program.define("TYPE", commonType(in, out)).define("INDEX_TYPE", indices.type);
    Launch& launch = plan.launch(program, in.count()).in(in).in(indices).out(out);
    launch.value(in.count()).value(divisor(in.shape[3])).value(divisor(in.shape[2]));
    launch.value((window.size[2] - 1) / window.stride[2]).value((window.size[1] - 1) / window.stride[1]);
    launch.value(elementCount(out.shape, 2, out.rank()));
}

} // namespace ocl4dnn
