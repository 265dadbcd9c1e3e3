// What the cells of recurrent layers share. A team takes one unit of one sample. With few samples it also multiplies
// the previous state by the unit's weights, which saves a launch in each step. Otherwise `teams.length` is zero, and
// `sums` has those products already. States are FP32 whatever the output's type.
#pragma once
#include "team.cl"

#define CELL_ARGUMENTS \
    IN(f32, sums), IN(WEIGHT_TYPE, weights), IN(f32, previous), OUT(f32, next), OUT(TYPE, out), struct AxisParams teams, \
    struct CellParams p

#define BOUNDED(x) op_clip(x, -p.gate_clip, p.gate_clip)
#define ADD_QUADS(a, b) ((a) + (b))

// Declares the team, its sample and unit, and the sum of each of the GATES. `shared` has a quad for each work-item.
#define SUM_GATES(shared, group) \
    const struct Team team = join_team(&teams, group); \
    int sample = team.line; \
    const int unit = peel(&sample, p.hidden); \
    const int size = p.hidden.value; \
    float gate[4] = {0.0f}; \
    _Pragma("unroll 4") for (int k = team.lane; k < teams.length; k += team.lanes) \
        UNROLL for (int i = 0; i < GATES; ++i) \
            gate[i] += previous[previous_at + sample * size + k] * LOAD(WEIGHT_TYPE, weights, weights_at + (i * size + unit) * size + k); \
    float4 products = QUAD_OF(float4, gate); \
    COMBINE_TEAM(team, shared, products, ADD_QUADS) \
    SPREAD(gate, products); \
    UNROLL for (int i = 0; i < GATES; ++i) \
        gate[i] += sums[sums_at + sample * p.sums_stride + i * size + unit];
