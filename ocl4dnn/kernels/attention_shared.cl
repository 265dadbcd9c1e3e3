// What the two attention kernels share.
#pragma once
#include "epilogue.cl"

#define ATTENTION_ARGUMENTS \
    IN(QUERY_TYPE, queries), IN(KEY_TYPE, keys), IN(VALUE_TYPE, values), OUT(OUT_TYPE, out), EPILOGUE_ARGUMENTS, \
    struct AttentionParams p

// The quad of a tile at `spot`, with zeros past the edges.
#define FETCH(result, type, name, strides, spot, images, channels) { \
        const int count = (channels) - (spot).channel; \
        const int at = name##_at + offset_of(&(strides), spot); \
        float4 quad = 0.0f; \
        if ((spot).image < (images) && count > 0) \
            quad = LOAD_CHANNELS(type, name, at, &(strides), count); \
        result = ALIGNED ? quad : select((float4)(0.0f), quad, (int4)(0, 1, 2, 3) < count); \
    }

// With SCALES_ONLY, all scores get the same factor and bias, and nothing else.
INLINE int4 terms_of_key(const struct Epilogue* e, int key) {
    return channel_terms(e, SCALES_ONLY ? 0 : key);
}

INLINE float score_of(const struct Epilogue* e, float sum, int4 terms, struct Spot spot) {
    return SCALES_ONLY ? fma(sum, as_float(terms.x), as_float(terms.y)) : finish_at(e, sum, terms, spot);
}

// What is taken from the scores before exp(). Keys that a mask hides may come first.
INLINE float centre_for(float largest) {
    return largest == -INFINITY ? 0.0f : largest;
}

// One NaN makes all of a query's weights NaN, and so does a total of zero. With DROPS_NAN those are zeros, which still
// give NaN with an infinite value. So the sums get USABLE weights, and only the total learns of the others.
#define USABLE(weight) (DROPS_NAN ? fmax(weight, 0.0f) : (weight))
#define IS_DROPPED(total) (DROPS_NAN && !((total) > 0.0f))
