// Rescales each line of [outer][length][inner] by its own statistics, which are always FP32.
// A work-item keeps its first CACHED elements in registers, so most lines are read from memory once.
#include "team.cl"

#define SOFTMAX 0
#define LOG_SOFTMAX 1
#define STANDARDIZE 2
#define CENTRE 3
#define UNIT_NORM 4

#define READ(i) (LOAD(IN_TYPE, in, in_at + start + (i) * p.inner.value) * n.in_scale)
#define EACH_ELEMENT(statement) \
    UNROLL for (int j = 0; j < CACHED; ++j) { \
        const int i = team.lane + j * team.lanes; \
        const float x = cached[j]; \
        if (i < p.length) { statement; } \
    } \
    _Pragma("unroll 4") for (int i = team.lane + CACHED * team.lanes; i < p.length; i += team.lanes) { \
        const float x = READ(i); \
        statement; \
    }

INLINE float rescale(float x, float centre, float spread) {
    return MODE == SOFTMAX ? exp(x - centre) * spread : MODE == LOG_SOFTMAX ? x - centre - spread : (x - centre) * spread;
}

KERNEL rescale_lines(IN(IN_TYPE, in), IN(WEIGHT_TYPE, scale), IN(WEIGHT_TYPE, shift), OUT(OUT_TYPE, out),
                     struct AxisParams p, struct NormalizeParams n) {
    local float shared[GROUP_SIZE];
    const struct Team team = join_team(&p);
    int outer = team.line;
    const int inner = peel(&outer, p.inner);
    const int start = outer * p.length * p.inner.value + inner;
    const int first_weight = peel(&outer, n.period) * n.line_stride;

    float cached[CACHED];
    UNROLL for (int j = 0; j < CACHED; ++j)
        cached[j] = team.lane + j * team.lanes < p.length ? READ(team.lane + j * team.lanes) : 0.0f;

    float centre = 0.0f;
    float spread = 0.0f;
#if MODE == SOFTMAX || MODE == LOG_SOFTMAX
    centre = -INFINITY;
    EACH_ELEMENT(centre = fmax(centre, x))
    COMBINE_TEAM(team, shared, centre, fmax)
    EACH_ELEMENT(spread += exp(x - centre))
    COMBINE_TEAM(team, shared, spread, op_add)
    spread = MODE == SOFTMAX ? 1.0f / spread : log(spread);
#elif MODE == UNIT_NORM
    EACH_ELEMENT(spread += op_pow(fabs(x), n.power))
    COMBINE_TEAM(team, shared, spread, op_add)
    spread = pow(spread + n.epsilon, -1.0f / n.power);
#else
    // Two passes: the mean of squares less the squared mean would cancel.
    EACH_ELEMENT(centre += x)
    COMBINE_TEAM(team, shared, centre, op_add)
    centre /= p.length;
    EACH_ELEMENT(spread += (x - centre) * (x - centre))
    COMBINE_TEAM(team, shared, spread, op_add)
    spread = MODE == CENTRE ? 1.0f : 1.0f / sqrt(spread / p.length + n.epsilon);
#endif

    if (!team.active)
        return;
    EACH_ELEMENT({
        float y = rescale(x, centre, spread);
        if (HAS_SCALE)
            y *= LOAD(WEIGHT_TYPE, scale, scale_at + first_weight + quotient(i, n.run));
        if (HAS_SHIFT)
            y += LOAD(WEIGHT_TYPE, shift, shift_at + first_weight + quotient(i, n.run));
        if (QUANTIZES)
            y = op_quantize(y, n.out_scale, n.out_zero_point);
        STORE(OUT_TYPE, out, out_at + start + i * p.inner.value, y);
    })
}
