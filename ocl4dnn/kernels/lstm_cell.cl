// One time step of an LSTM. Gates are ordered input, forget, output, candidate.
#include "cell.cl"

#define GATES 4

KERNEL lstm_cell(CELL_ARGUMENTS, IN(f32, peepholes), OUT(f32, cell), OUT(TYPE, cell_out)) {
    LOCAL(float4, shared, GROUP_SIZE, );
    SUM_GATES(shared, get_group_id(0))
    if (!team.active || team.lane > 0)
        return;
    float peephole[3] = {0.0f};
    if (peepholes)
        UNROLL for (int i = 0; i < 3; ++i)
            peephole[i] = peepholes[peepholes_at + i * size + unit];

    const float kept = cell[cell_at + team.line];
    const float admits = GATE(BOUNDED(gate[0] + peephole[0] * kept));
    const float keeps = p.couples_gates ? 1.0f - admits : GATE(BOUNDED(gate[1] + p.forget_bias + peephole[1] * kept));
    const float state = op_clip(keeps * kept + admits * CANDIDATE(BOUNDED(gate[3])), -p.clip, p.clip);
    const float result = GATE(BOUNDED(gate[2] + peephole[2] * state)) * OUTPUT(state);

    cell[cell_at + team.line] = state;
    next[next_at + team.line] = result;
    STORE(TYPE, out, out_at + sample * p.out_stride + unit, result);
    if (cell_out)
        STORE(TYPE, cell_out, cell_out_at + sample * p.out_stride + unit, state);
}
