#include "ocl4dnn/ops/sequence.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/teams.hpp"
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
    Tensor nextState;
    Tensor stateWeights;
    Tensor gates;
    /// Empty unless the cell's kernel multiplies the state.
    Tensor cellWeights;
    AxisParams teams{};
    CellParams params{};
    std::vector<int> times;

    RecurrentSteps(Plan& plan, const Recurrence& recurrence, int gateCount, bool hasOneProduct = true) {
        const int samples = recurrence.out.shape[1];
        const int units = recurrence.out.shape[2];
        requireEqual("the input weights' row count", recurrence.inputWeights.shape[0], "gates times units",
                     int64_t{gateCount} * units);
        const size_t stepBytes = sizeof(float) * samples * gateCount * units;
        span = static_cast<int>(std::clamp<size_t>(plan.largestPiece() / stepBytes, 1, recurrence.out.shape[0]));
        projected = plan.scratch({span, samples, gateCount * units}, Type::F32);
        state = plan.scratch({samples, units}, Type::F32);
        nextState = plan.scratch(state.shape, Type::F32);
        planAssign(plan, state, recurrence.initialState);
        stateWeights = recurrence.stateWeights.transposed();
        gates = plan.scratch({samples, gateCount * units}, Type::F32);
        params = {divisor(units), gateCount * units, recurrence.out.strides[1], 0, 0, recurrence.gateClip, 0};
        teams = {samples * units, 0, divisor(1), 0};
        // Each sample's teams read all the weights.
        if (hasOneProduct && samples <= 4 && recurrence.stateWeights.shape == Shape{gateCount * units, units}) {
            cellWeights = asDense(plan, recurrence.stateWeights);
            teams.length = units;
            while (4 << teams.lanes_log2 < units && 1 << teams.lanes_log2 < std::min(64, plan.device().groupSize))
                ++teams.lanes_log2;
        }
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

    /// With the arguments of cell.cl. Moves on to the next state.
    Launch& launchCell(Plan& plan, Program program, const Tensor& sums, const Tensor& out) {
        program.define("TYPE", out.type).define("WEIGHT_TYPE", cellWeights.type);
        Launch& launch = launchTeams(plan, std::move(program), teams).in(sums).in(cellWeights).in(state);
        std::swap(state, nextState);
        return launch.out(state).out(out).value(teams).value(params);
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
    program.define("GATE", "op_" + cell.activations[0]);
    program.define("CANDIDATE", "op_" + cell.activations[1]).define("OUTPUT", "op_" + cell.activations[2]);
    for (const int time : steps.times) {
        const Tensor fromInput = steps.projectedAt(plan, recurrence, time);
        if (!steps.cellWeights)
            planMatMul(plan, {steps.state, steps.stateWeights, steps.gates, call("add", {Expr::sum(), fromInput})});
        Launch& launch =
            steps.launchCell(plan, program, steps.cellWeights ? fromInput : steps.gates, recurrence.out.at(0, time));
        launch.in(cell.peepholes).out(cellState).out(cell.cells ? cell.cells.at(0, time) : Tensor());
    }
    if (cell.finalCell)
        planAssign(plan, cell.finalCell, cellState);
}

void planGru(Plan& plan, const Recurrence& recurrence, bool resetsFirst) {
    RecurrentSteps steps(plan, recurrence, 3, !resetsFirst);
    const int units = steps.state.shape[1];
    Program program("gru_cell");
    program.define("RESETS_FIRST", resetsFirst);
    Tensor sums = steps.gates;
    if (steps.cellWeights) {
        sums = asDenseFloats(plan, recurrence.stateBias.broadcast({3 * units}));
        steps.params.sums_stride = 0;
    }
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
        if (!steps.cellWeights)
            multiply(steps.state, 0, resetsFirst ? 2 : 3);
        if (resetsFirst) {
            const Expr sum = call("add", {gates(fromInput, 1, 1), gates(steps.gates, 1, 1)});
            const Expr reset = call("sigmoid", {call("clip", {sum, -recurrence.gateClip, recurrence.gateClip})});
            planAssign(plan, resetState, call("mul", {reset, steps.state}));
            multiply(resetState, 2, 1);
        }
        steps.launchCell(plan, program, sums, recurrence.out.at(0, time)).in(fromInput);
    }
}

} // namespace ocl4dnn
