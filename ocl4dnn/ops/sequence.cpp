#include "ocl4dnn/ops/sequence.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/matmul.hpp"
#include "ocl4dnn/ops/walk.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {
namespace {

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
        projected = plan.scratch({recurrence.out.shape[0], samples, gateCount * units}, Type::F32);
        planMatMul(plan, {recurrence.in, recurrence.inputWeights.transposed(), projected,
                          call("add", {Expr::sum(), recurrence.inputBias})});
        state = plan.scratch({samples, units}, Type::F32);
        planAssign(plan, state, recurrence.initialState);
        stateWeights = recurrence.stateWeights.transposed();
        gates = plan.scratch({samples, gateCount * units}, Type::F32);
        params = {samples * units, divisor(units), recurrence.out.strides[1], 0, 0};
        const int length = recurrence.out.shape[0];
        for (int step = 0; step < length; ++step)
            times.push_back(recurrence.backwards ? length - 1 - step : step);
    }
};

} // namespace

void planLstm(Plan& plan, const Recurrence& recurrence, const LstmCell& cell) {
    RecurrentSteps steps(plan, recurrence, 4);
    steps.params.forget_bias = cell.forgetBias;
    steps.params.clip = cell.clip;
    const Tensor cellState = plan.scratch(steps.state.shape, Type::F32);
    planAssign(plan, cellState, cell.initialCell);
    Program program("lstm_cell");
    program.define("TYPE", recurrence.out.type).define("GATE", "op_" + cell.activations[0]);
    program.define("CANDIDATE", "op_" + cell.activations[1]).define("OUTPUT", "op_" + cell.activations[2]);
    for (const int time : steps.times) {
        planMatMul(plan, {steps.state, steps.stateWeights, steps.gates,
                          call("add", {Expr::sum(), steps.projected.at(0, time)})});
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
    const Expr biased = call("add", {Expr::sum(), recurrence.stateBias});
    for (const int time : steps.times) {
        planMatMul(plan, {steps.state, steps.stateWeights, steps.gates, biased});
        Launch& launch = plan.launch(program, steps.params.count).in(steps.projected.at(0, time)).in(steps.gates);
        launch.out(steps.state).out(recurrence.out.at(0, time)).value(steps.params);
    }
}

} // namespace ocl4dnn
