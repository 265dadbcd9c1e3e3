// One time step of a GRU, after the products. Gates are ordered update, reset, candidate. With RESETS_FIRST, the
// reset gate has already been applied, before the candidate's product. The state stays FP32 whatever the output's type.
#include "functions.cl"

KERNEL gru_cell(IN(f32, from_input), IN(f32, from_state), OUT(f32, hidden), OUT(TYPE, out), struct CellParams p) {
    const int position = get_global_id(0);
    if (position >= p.count)
        return;
    int sample = position;
    const int unit = peel(&sample, p.hidden);
    const int size = p.hidden.value;
    global const float* x = from_input + (from_input_at + sample * 3 * size + unit);
    global const float* h = from_state + (from_state_at + sample * 3 * size + unit);

#define BOUNDED(x) op_clip(x, -p.gate_clip, p.gate_clip)
    const float update = op_sigmoid(BOUNDED(x[0] + h[0]));
    const float reset = RESETS_FIRST ? 1.0f : op_sigmoid(BOUNDED(x[size] + h[size]));
    const float candidate = tanh(BOUNDED(x[2 * size] + reset * h[2 * size]));
    const float result = update * hidden[hidden_at + position] + (1.0f - update) * candidate;
    hidden[hidden_at + position] = result;
    STORE(TYPE, out, out_at + sample * p.out_stride + unit, result);
}
