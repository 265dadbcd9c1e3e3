// Access to a tensor that is seen as [batch][batch][image][pixel][channel], whatever its strides.
#pragma once
#include "storage.cl"

struct Spot {
    int batch[2];
    int image;
    int pixel;
    int channel;
};

INLINE int offset_of(const struct Strides* s, struct Spot spot) {
    return spot.batch[0] * s->batch[0] + spot.batch[1] * s->batch[1] + spot.image * s->image + spot.pixel * s->pixel +
           spot.channel * s->channel;
}

// ALIGNED promises quads for every tensor, which leaves a kernel much shorter.
#ifndef ALIGNED
#define ALIGNED 0
#endif

// Four successive channels from `at` on, of which `count` exist. The others repeat the last one.
#define LOAD_CHANNELS(type, p, at, s, count) \
    (ALIGNED || (s)->quads ? convert_float4(LOAD4(type, p, at)) \
                : (float4)((float)LOAD(type, p, at), (float)LOAD(type, p, (at) + min(1, (count) - 1) * (s)->channel), \
                           (float)LOAD(type, p, (at) + min(2, (count) - 1) * (s)->channel), \
                           (float)LOAD(type, p, (at) + min(3, (count) - 1) * (s)->channel)))

#define STORE_CHANNELS(type, p, at, s, count, values) { \
        const int at_ = at; \
        if (ALIGNED || (s)->quads) { \
            STORE4(type, p, at_, QUAD_OF(float4, values)); \
        } else { \
            UNROLL for (int i_ = 0; i_ < 4; ++i_) \
                if (i_ < (count)) \
                    STORE(type, p, at_ + i_ * (s)->channel, (values)[i_]); \
        } \
    }

// How the text of a prologue or an epilogue names its operands, its numbers and its table.
#define X(n) operands[n][lane]
#define S(n) scalars[n]
#define T(n) table
