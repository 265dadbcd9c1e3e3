#include "ocl4dnn/ops/sequence.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/reduction.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

Tensor planAffine(Plan& plan, const Tensor& in, const Tensor& weights, const Tensor& bias, Type type) {
    Shape shape = in.shape;
    shape.back() = weights.size(-1);
    Tensor out = plan.scratch(shape, type);
    planMatMul(plan, in, weights, out, Epilogue(call("add", {Expr::sum(), bias}), out, -1));
    return out;
}

/// What both recurrent layers do before their first step. All inputs are projected in one product.
struct RecurrentSteps {
    Tensor projected;
    Tensor state;
    Tensor stateWeights;
    Tensor gates;
    CellParams params{};
    std::vector<int> times;

    RecurrentSteps(Plan& plan, const Recurrence& recurrence, int gateCount) {
        const int samples = recurrence.out.shape[1];
        const int units = recurrence.out.shape[2];
        requireEqual("the input weights' row count", recurrence.inputWeights.shape[0], "gates times units",
                     int64_t{gateCount} * units);
        projected =
            planAffine(plan, recurrence.in, recurrence.inputWeights.transposed(), recurrence.inputBias, Type::F32);
        state = plan.scratch({samples, units}, Type::F32);
        planAssign(plan, state, recurrence.initialState);
        stateWeights = packedForMatMul(plan, state, recurrence.stateWeights.transposed());
        gates = plan.scratch({samples, gateCount * units}, Type::F32);
        params = {samples * units, divisor(units), recurrence.out.strides[1], 0, 0};
        const int length = recurrence.out.shape[0];
        for (int step = 0; step < length; ++step)
            times.push_back(recurrence.backwards ? length - 1 - step : step);
    }
};

} // namespace

void planAttention(Plan& plan, const Attention& attention) {
    const int batch = attention.in.shape[0];
    const int length = attention.in.shape[1];
    const int heads = attention.heads;
    const int valueSize = attention.weights.size(-1) - 2 * attention.querySize;
    if (heads < 1 || valueSize < 1 || attention.querySize % heads != 0 || valueSize % heads != 0)
        reject(cv::format("%d heads do not divide queries of size %d and values of size %d", heads, attention.querySize,
                          valueSize));
    const Tensor projected = planAffine(plan, attention.in, attention.weights,
                                        attention.bias.reshaped({attention.bias.count()}), attention.in.type);
    const auto byHead = [&](const Tensor& tensor, int size) {
        return tensor.reshaped({batch, length, heads, size / heads}).permuted({0, 2, 1, 3});
    };
    const auto part = [&](int index, int size) {
        return byHead(projected.sliced(2, index * attention.querySize, size), size);
    };

    Normalization softmax;
    softmax.in = softmax.out = plan.scratch({batch, heads, length, length}, Type::F32);
    softmax.firstAxis = 3;
    softmax.endAxis = 4;
    planMatMul(plan, part(0, attention.querySize), part(1, attention.querySize).transposed(), softmax.in,
               Epilogue(call("mul", {Expr::sum(), attention.scale}), softmax.in, -1));
    planNormalization(plan, softmax);
    const Tensor out = byHead(attention.out, valueSize);
    planMatMul(plan, softmax.out, part(2, valueSize), out, Epilogue(Expr::sum(), out, -1));
}

void planLstm(Plan& plan, const Recurrence& recurrence, const LstmCell& cell) {
    RecurrentSteps steps(plan, recurrence, 4);
    steps.params.forget_bias = cell.forgetBias;
    steps.params.clip = cell.clip;
    const Tensor cellState = plan.scratch(steps.state.shape, Type::F32);
    planAssign(plan, cellState, cell.initialCell);
    Program program("lstm_cell");
    program.define("TYPE", recurrence.out.type).define("GATE", "op_" + cell.activations[0]);
    program.define("CANDIDATE", "op_" + cell.activations[1]).define("OUTPUT", "op_" + cell.activations[2]);
    Epilogue epilogue(call("add", {Expr::sum(), steps.projected.at(0, 0)}), steps.gates, -1);
    for (const int time : steps.times) {
        epilogue.addend = steps.projected.at(0, time);
        planMatMul(plan, steps.state, steps.stateWeights, steps.gates, epilogue);
        Launch& launch = plan.launch(program, steps.params.count).in(steps.gates).in(cell.peepholes);
        launch.out(steps.state).out(cellState).out(recurrence.out.at(0, time));
        launch.out(cell.cells ? cell.cells.at(0, time) : Tensor()).value(steps.params);
    }
    if (cell.finalCell)
        planAssign(plan, cell.finalCell, cellState);
}

void planGru(Plan& plan, const Recurrence& recurrence) {
    const RecurrentSteps steps(plan, recurrence, 3);
    Program program("gru_cell");
    program.define("TYPE", recurrence.out.type);
    const Epilogue epilogue(call("add", {Expr::sum(), recurrence.stateBias}), steps.gates, -1);
    for (const int time : steps.times) {
        planMatMul(plan, steps.state, steps.stateWeights, steps.gates, epilogue);
        Launch& launch = plan.launch(program, steps.params.count).in(steps.projected.at(0, time)).in(steps.gates);
        launch.out(steps.state).out(recurrence.out.at(0, time)).value(steps.params);
    }
}

} // namespace ocl4dnn
