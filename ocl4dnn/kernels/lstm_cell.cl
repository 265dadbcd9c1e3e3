// One time step of an LSTM, after the products. Gates are ordered input, forget, output, candidate.
// The states stay FP32 whatever the output's type.
#include "functions.cl"

KERNEL lstm_cell(IN(f32, gates), IN(f32, peepholes), OUT(f32, hidden), OUT(f32, cell), OUT(TYPE, out),
                 OUT(TYPE, cell_out), struct CellParams p) {
    const int position = get_global_id(0);
    if (position >= p.count)
        return;
    int sample = position;
    const int unit = peel(&sample, p.hidden);
    const int size = p.hidden.value;
    global const float* gate = gates + (gates_at + sample * 4 * size + unit);
    float peephole[3] = {0.0f};
    if (peepholes)
        UNROLL for (int i = 0; i < 3; ++i)
            peephole[i] = peepholes[peepholes_at + i * size + unit];

    const float previous = cell[cell_at + position];
#define BOUNDED(x) op_clip(x, -p.gate_clip, p.gate_clip)
    const float admits = GATE(BOUNDED(gate[0] + peephole[0] * previous));
    const float keeps = p.couples_gates ? 1.0f - admits : GATE(BOUNDED(gate[size] + p.forget_bias + peephole[1] * previous));
    const float state = op_clip(keeps * previous + admits * CANDIDATE(BOUNDED(gate[3 * size])), -p.clip, p.clip);
    const float result = GATE(BOUNDED(gate[2 * size] + peephole[2] * state)) * OUTPUT(state);

    cell[cell_at + position] = state;
    hidden[hidden_at + position] = result;
    STORE(TYPE, out, out_at + sample * p.out_stride + unit, result);
    if (cell_out)
        STORE(TYPE, cell_out, cell_out_at + sample * p.out_stride + unit, state);
}
