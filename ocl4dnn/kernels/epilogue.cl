// What happens to a sum, in registers, before its only store: EPILOGUE(scale * sum + bias).
// `terms` holds four words per channel: the scale, the bias, an integer that int8 sums get first, and padding.
// Operand 0 is an addend that goes before the formula or after it. It is optional at run time, so that layers share
// programs. The formula names the further operands.
#pragma once
#include "functions.cl"
#include "spot.cl"

#if INT8_SUMS
typedef int sum_t;
typedef int4 sum4_t;
#define to_sum4 convert_int4
#else
typedef float sum_t;
typedef float4 sum4_t;
#define to_sum4 convert_float4
#endif

#define OPERAND_ARGUMENT(n, type) IN(type, operand##n),
#define OPERAND_FIELD(n, type) global const STORED(type) * operand##n;
#define OPERAND_POINTER(n, type) operand##n + operand##n##_at,
#define EPILOGUE_ARGUMENTS \
    IN(i32, terms), IN(i8, table), EACH_OPERAND(OPERAND_ARGUMENT) struct EpilogueParams epilogue_params

struct Epilogue {
    global const int* terms;
    global const char* table;
    EACH_OPERAND(OPERAND_FIELD)
    const struct EpilogueParams* p;
};

// A missing addend has the offset zero, so its pointer stays null.
#define THE_EPILOGUE {terms, table + table_at, EACH_OPERAND(OPERAND_POINTER) &epilogue_params}

INLINE int4 channel_terms(const struct Epilogue* e, int channel) {
    return LOAD4(i32, e->terms, 4 * channel);
}

// Loading is apart from finishing, so that a kernel can have several of these loads in flight.
INLINE void load_operands(const struct Epilogue* e, struct Spot spot, int lane, float operands[OPERANDS][4]) {
#define LOAD_OPERAND(n, type) \
    X(n) = n > 0 || e->operand0 ? (float)LOAD(type, e->operand##n, offset_of(&e->p->operands[n], spot)) : 0.0f;
    EACH_OPERAND(LOAD_OPERAND)
}

INLINE void load_operand_quads(const struct Epilogue* e, struct Spot spot, int count, float operands[OPERANDS][4]) {
#define LOAD_OPERAND_QUAD(n, type) { \
        const int at = offset_of(&e->p->operands[n], spot); \
        float4 quad = 0.0f; \
        if (n > 0 || e->operand0) \
            quad = LOAD_CHANNELS(type, e->operand##n, at, &e->p->operands[n], count); \
        SPREAD(operands[n], quad); \
    }
    EACH_OPERAND(LOAD_OPERAND_QUAD)
}

INLINE float finish(const struct Epilogue* e, sum_t sum, int4 terms, float operands[OPERANDS][4], int lane) {
    const float* scalars = e->p->scalars;
    global const char* table = e->table;
#ifdef GIVES_SUMS
    return as_float(sum);
#endif
#if INT8_SUMS
    const float total = WIDE_BIAS ? (float)((long)sum + terms.z) : (float)(sum + terms.z);
#else
    const float total = sum;
#endif
    const float addend = X(0) * e->p->addend_scale;
    const float x = fma(total, as_float(terms.x), as_float(terms.y)) + (e->p->adds_last ? 0.0f : addend);
    return EPILOGUE + (e->p->adds_last ? addend : 0.0f);
}

INLINE float finish_at(const struct Epilogue* e, sum_t sum, int4 terms, struct Spot spot) {
    float operands[OPERANDS][4];
    load_operands(e, spot, 0, operands);
    return finish(e, sum, terms, operands, 0);
}
