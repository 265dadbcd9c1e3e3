// One time step of a GRU, after the products. Gates are ordered update, reset, candidate, and the reset gate
// applies after the recurrent product. The state stays FP32 whatever the output's type.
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

    const float update = op_sigmoid(x[0] + h[0]);
    const float candidate = tanh(x[2 * size] + op_sigmoid(x[size] + h[size]) * h[2 * size]);
    const float result = update * hidden[hidden_at + position] + (1.0f - update) * candidate;
    hidden[hidden_at + position] = result;
    STORE(TYPE, out, out_at + sample * p.out_stride + unit, result);
}
