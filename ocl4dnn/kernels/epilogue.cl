// What happens to a sum, in registers, before its only store.
//   float: ACTIVATE(scale * sum + bias + addend_scale * addend)
//   int8:  q = clamp(zero_point + round((sum + bias) * scale)), then a sum with the addend, then a table
// `terms` holds four words per channel: scale, bias, the activation's first argument, and padding.
// The addend and the table are optional at run time, so that layers share programs.
// With BRANCH, that formula of each result goes to the same position of a second tensor.
#pragma once
#include "functions.cl"

#if INT8_SUMS
typedef int sum_t;
typedef int4 sum4_t;
#define to_sum4 convert_int4
#else
typedef float sum_t;
typedef float4 sum4_t;
#define to_sum4 convert_float4
#endif

#define EPILOGUE_ARGUMENTS \
    IN(i32, terms), IN(ADDEND_TYPE, addend), IN(i8, table), OUT(OUT_TYPE, branch), struct EpilogueParams epilogue_params

struct Epilogue {
    global const int* terms;
    global const STORED(ADDEND_TYPE) * addend;
    global const char* table;
    global STORED(OUT_TYPE) * branch;
    int addend_at;
    int branch_at; // from the output's offset
    struct EpilogueParams p;
};

// Terms and table are whole buffers, so their offsets are zero.
#define EPILOGUE {terms, addend, table, branch, addend_at, branch_at, epilogue_params}

INLINE int4 channel_terms(const struct Epilogue* e, int channel) {
    return LOAD4(i32, e->terms, 4 * channel);
}

INLINE float addend_of(const struct Epilogue* e, int image, int row, int pixel) {
    if (!e->addend)
        return 0.0f;
    return LOAD(ADDEND_TYPE, e->addend, e->addend_at + image * e->p.addend_image_stride +
                                            row * e->p.addend_row_stride + pixel * e->p.addend_pixel_stride);
}

INLINE float finish(const struct Epilogue* e, sum_t sum, int4 terms, float addend) {
#if INT8_SUMS
    const float total = WIDE_BIAS ? (float)((long)sum + terms.y) : (float)(sum + terms.y);
    float q = op_to_int8(rint(total * as_float(terms.x)) + e->p.zero_point);
    if (e->addend)
        q = op_add_int8(q, addend, e->p.own_scale, e->p.addend_scale, e->p.sum_offset);
    return e->table ? op_lookup(q, e->table) : q;
#else
    const float y = fma(addend, e->p.addend_scale, fma(sum, as_float(terms.x), as_float(terms.y)));
    return ACTIVATE(y, as_float(terms.z), e->p.second_argument, e->p.third_argument);
#endif
}

INLINE void emit(const struct Epilogue* e, global STORED(OUT_TYPE) * out, int index, float result) {
    STORE(OUT_TYPE, out, index, result);
#ifdef BRANCH
    STORE(OUT_TYPE, e->branch, e->branch_at + index, BRANCH(result));
#endif
}

INLINE void emit_quad(const struct Epilogue* e, global STORED(OUT_TYPE) * out, int index, const float results[4]) {
    STORE4(OUT_TYPE, out, index, QUAD_OF(float4, results));
#ifdef BRANCH
    float values[4];
    UNROLL for (int i = 0; i < 4; ++i)
        values[i] = BRANCH(results[i]);
    STORE4(OUT_TYPE, e->branch, e->branch_at + index, QUAD_OF(float4, values));
#endif
}
