// PROLOGUE is a formula that a product applies to its left operand after loading it. Padding stays zero.
#pragma once
#include "functions.cl"
#include "spot.cl"

#define FACTOR_ARGUMENT(n, type) IN(type, factor##n),
#define FACTOR_FIELD(n, type) global const STORED(type) * factor##n;
#define FACTOR_POINTER(n, type) factor##n + factor##n##_at,
#define PROLOGUE_ARGUMENTS EACH_FACTOR(FACTOR_ARGUMENT) struct PrologueParams prologue_params

struct Prologue {
    EACH_FACTOR(FACTOR_FIELD)
    const struct PrologueParams* p;
};

#define THE_PROLOGUE {EACH_FACTOR(FACTOR_POINTER) &prologue_params}

#ifdef PROLOGUE
struct Factors {
    float operands[PROLOGUE_OPERANDS][4];
};

// Of four successive channels, `count` exist. FACTORS_BY_ROW is zero where all images have the same factors.
INLINE struct Factors load_factors(const struct Prologue* prologue, struct Spot spot, int count) {
    struct Factors loaded = {{{0}}};
    spot.image *= FACTORS_BY_ROW;
#define LOAD_FACTOR(n, type) { \
        const int at = offset_of(&prologue->p->operands[n], spot); \
        const float4 factors = LOAD_CHANNELS(type, prologue->factor##n, at, &prologue->p->operands[n], count); \
        SPREAD(loaded.operands[n], factors); \
    }
    EACH_FACTOR(LOAD_FACTOR)
    return loaded;
}

INLINE float4 apply_prologue(const struct Prologue* prologue, struct Factors factors, int count, float4 quad) {
    const float* scalars = prologue->p->scalars;
    float (*operands)[4] = factors.operands;
    float values[4];
    SPREAD(values, quad);
    UNROLL for (int lane = 0; lane < 4; ++lane) {
        const float x = values[lane];
        values[lane] = ALIGNED || lane < count ? PROLOGUE : 0.0f;
    }
    return QUAD_OF(float4, values);
}
#endif
