// One time step of a GRU. Gates are ordered update, reset, candidate. With RESETS_FIRST, the reset gate has already
// been applied, before the candidate's product.
#include "cell.cl"

#define GATES 3

KERNEL gru_cell(CELL_ARGUMENTS, IN(f32, from_input)) {
    LOCAL(float4, shared, GROUP_SIZE, );
    SUM_GATES(shared, get_group_id(0))
    if (!team.active || team.lane > 0)
        return;
    global const float* x = from_input + (from_input_at + sample * GATES * size + unit);
    const float update = op_sigmoid(BOUNDED(x[0] + gate[0]));
    const float reset = RESETS_FIRST ? 1.0f : op_sigmoid(BOUNDED(x[size] + gate[1]));
    const float candidate = tanh(BOUNDED(x[2 * size] + reset * gate[2]));
    const float result = update * previous[previous_at + team.line] + (1.0f - update) * candidate;
    next[next_at + team.line] = result;
    STORE(TYPE, out, out_at + sample * p.out_stride + unit, result);
}
