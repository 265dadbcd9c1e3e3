// The epilogue of a product whose result stays inside the kernel: INNER(scale * sum + bias), with no further operands.
#pragma once
#include "functions.cl"
#include "spot.cl"

#define INNER_ARGUMENTS IN(i32, inner_terms), struct InnerParams inner_params

#ifdef INNER
INLINE float finish_inner(const struct InnerParams* p, float sum, int4 terms) {
    const float* scalars = p->scalars;
    const float x = fma(sum, as_float(terms.x), as_float(terms.y));
    return INNER;
}
#endif
