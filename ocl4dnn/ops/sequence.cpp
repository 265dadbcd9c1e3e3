#include "ocl4dnn/ops/sequence.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/walk.hpp"
#include "ocl4dnn/runtime/error.hpp"

#include <utility>

namespace ocl4dnn {
namespace {

/// What both recurrent layers do before their first step. Inputs are projected in one product, or a few.
struct RecurrentSteps {
    /// For `span` steps from a multiple of that on.
    Tensor projected;
    int span = 0;
    int projectedSpan = -1;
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
        const size_t stepBytes = sizeof(float) * samples * gateCount * units;
        span = static_cast<int>(std::clamp<size_t>(plan.largestPiece() / stepBytes, 1, recurrence.out.shape[0]));
        projected = plan.scratch({span, samples, gateCount * units}, Type::F32);
        state = plan.scratch({samples, units}, Type::F32);
        planAssign(plan, state, recurrence.initialState);
        stateWeights = recurrence.stateWeights.transposed();
        gates = plan.scratch({samples, gateCount * units}, Type::F32);
        params = {samples * units, divisor(units), recurrence.out.strides[1], 0, 0, recurrence.gateClip, 0};
        const int length = recurrence.out.shape[0];
        for (int step = 0; step < length; ++step)
            times.push_back(recurrence.backwards ? length - 1 - step : step);
    }

    Tensor projectedAt(Plan& plan, const Recurrence& recurrence, int time) {
        if (std::exchange(projectedSpan, time / span) != time / span) {
            const int first = time / span * span;
            const int count = std::min(span, recurrence.in.shape[0] - first);
            planMatMul(plan, {recurrence.in.sliced(0, first, count), recurrence.inputWeights.transposed(),
                              projected.sliced(0, 0, count), call("add", {Expr::sum(), recurrence.inputBias})});
        }
        return projected.at(0, time % span);
    }
};

} // namespace

void planLstm(Plan& plan, const Recurrence& recurrence, const LstmCell& cell) {
    RecurrentSteps steps(plan, recurrence, 4);
    steps.params.forget_bias = cell.forgetBias;
    steps.params.clip = cell.clip;
    steps.params.couples_gates = cell.couplesGates;
    const Tensor cellState = plan.scratch(steps.state.shape, Type::F32);
    planAssign(plan, cellState, cell.initialCell);
    Program program("lstm_cell");
    program.define("TYPE", recurrence.out.type).define("GATE", "op_" + cell.activations[0]);
    program.define("CANDIDATE", "op_" + cell.activations[1]).define("OUTPUT", "op_" + cell.activations[2]);
    for (const int time : steps.times) {
        const Tensor fromInput = steps.projectedAt(plan, recurrence, time);
        planMatMul(plan, {steps.state, steps.stateWeights, steps.gates, call("add", {Expr::sum(), fromInput})});
        Launch& launch = plan.launch(program, steps.params.count).in(steps.gates).in(cell.peepholes);
        launch.out(steps.state).out(cellState).out(recurrence.out.at(0, time));
        launch.out(cell.cells ? cell.cells.at(0, time) : Tensor()).value(steps.params);
    }
    if (cell.finalCell)
        planAssign(plan, cell.finalCell, cellState);
}

void planGru(Plan& plan, const Recurrence& recurrence, bool resetsFirst) {
    RecurrentSteps steps(plan, recurrence, 3);
    const int units = steps.state.shape[1];
    Program program("gru_cell");
    program.define("TYPE", recurrence.out.type).define("RESETS_FIRST", resetsFirst);
    const auto gates = [&](const Tensor& all, int first, int count) {
        return all.sliced(all.rank() - 1, first * units, count * units);
    };
    const auto multiply = [&](const Tensor& state, int first, int count) {
        planMatMul(plan, {state, gates(steps.stateWeights, first, count), gates(steps.gates, first, count),
                          call("add", {Expr::sum(), gates(recurrence.stateBias, first, count)})});
    };
    const Tensor resetState = plan.scratch(steps.state.shape, Type::F32);
    for (const int time : steps.times) {
        const Tensor fromInput = steps.projectedAt(plan, recurrence, time);
        multiply(steps.state, 0, resetsFirst ? 2 : 3);
        if (resetsFirst) {
            const Expr sum = call("add", {gates(fromInput, 1, 1), gates(steps.gates, 1, 1)});
            const Expr reset = call("sigmoid", {call("clip", {sum, -recurrence.gateClip, recurrence.gateClip})});
            planAssign(plan, resetState, call("mul", {reset, steps.state}));
            multiply(resetState, 2, 1);
        }
        Launch& launch = plan.launch(program, steps.params.count).in(fromInput).in(steps.gates);
        launch.out(steps.state).out(recurrence.out.at(0, time)).value(steps.params);
    }
}

} // namespace ocl4dnn
