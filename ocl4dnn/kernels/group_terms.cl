// The second half of a group norm's statistics. A team joins the parts of one group's channels, and stores each channel's
// mean, factor and shift, as [3][image][channel].
#include "team.cl"

INLINE float length_of(const struct MomentParams* m, int part) {
    return min(m->part_length, m->pixels - peel(&part, m->parts) * m->part_length);
}

KERNEL group_terms(IN(f32, moments), IN(f32, scale), IN(f32, shift), OUT(f32, terms), struct AxisParams p,
                   struct MomentParams m, struct GroupTermParams g) {
    LOCAL(float, shared, GROUP_SIZE, );
    const struct Team team = join_team(&p, get_group_id(0));
    moments += moments_at + 2 * team.line * p.length;
    const float count = (float)m.pixels * g.group_channels;

    float mean = 0.0f;
    _Pragma("unroll 4") for (int i = team.lane; i < p.length; i += team.lanes)
        mean += length_of(&m, i) * moments[2 * i];
    COMBINE_TEAM(team, shared, mean, op_add)
    mean /= count;
    float squares = 0.0f;
    _Pragma("unroll 4") for (int i = team.lane; i < p.length; i += team.lanes)
        squares += moments[2 * i + 1] + length_of(&m, i) * (moments[2 * i] - mean) * (moments[2 * i] - mean);
    COMBINE_TEAM(team, shared, squares, op_add)

    const float factor = 1.0f / sqrt(squares / count + g.epsilon);
    for (int i = team.lane; team.active && i < g.group_channels; i += team.lanes) {
        int image = team.line * g.group_channels + i;
        global float* own = terms + (terms_at + image);
        const int weight = quotient(peel(&image, g.channels), g.channels_per_weight);
        own[0] = mean;
        own[g.term_stride] = factor * scale[scale_at + weight];
        own[2 * g.term_stride] = shift[shift_at + weight];
    }
}
