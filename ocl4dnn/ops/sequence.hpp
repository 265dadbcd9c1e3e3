// Recurrent operators, built on the matrix product.
#pragma once

#include "ocl4dnn/runtime/plan.hpp"

#include <cmath>

namespace ocl4dnn {

/// One direction of a recurrent layer.
struct Recurrence {
    /// [time][sample][feature]
    Tensor in;
    /// [gate * unit][feature] and [gate * unit][unit]
    Tensor inputWeights;
    Tensor stateWeights;
    /// [gate * unit]. Only a GRU has a second bias.
    Tensor inputBias;
    Tensor stateBias;
    /// [sample][unit]
    Tensor initialState;
    /// [time][sample][unit], with contiguous units.
    Tensor out;
    bool backwards = false;
    /// Bounds what each gate's activation is given.
    float gateClip = INFINITY;
};

struct LstmCell {
    Tensor initialCell;
    /// Optional: [3][unit], for the input, forget and output gates.
    Tensor peepholes;
    /// Optional: the cell state at every step, with the output's strides.
    Tensor cells;
    /// Optional: [sample][unit], the cell state after the last step.
    Tensor finalCell;
    /// Functions of kernels/functions.cl for the gates, the candidate and the output.
    std::array<std::string, 3> activations{"sigmoid", "tanh", "tanh"};
    float forgetBias = 0;
    float clip = INFINITY;
    /// Whether the forget gate is one minus the input gate.
    bool couplesGates = false;
};

void planLstm(Plan& plan, const Recurrence& recurrence, const LstmCell& cell);
/// `resetsFirst` applies the reset gate to the state, and not to its product with the weights.
void planGru(Plan& plan, const Recurrence& recurrence, bool resetsFirst);

} // namespace ocl4dnn
