// The first half of a group norm's statistics. A team takes a part of one channel's pixels, and stores their mean and
// the sum of their squared distances from it, as [image][channel][part][2].
#include "team.cl"

KERNEL part_moments(IN(IN_TYPE, in), OUT(f32, moments), struct AxisParams p, struct MomentParams m) {
    LOCAL(float, shared, GROUP_SIZE, );
    const struct Team team = join_team(&p, get_group_id(0));
    int image = team.line;
    int channel = peel(&image, p.inner);
    const int part = peel(&image, m.parts);
    channel += peel(&image, m.outer_channels);
    const int length = min(m.part_length, m.pixels - part * m.part_length);
    in += in_at + image * m.stride[0] + channel * m.stride[1] + part * m.part_length * m.stride[2];

    float values[CACHED];
    float mean = 0.0f;
    UNROLL for (int j = 0; j < CACHED; ++j) {
        const int i = team.lane + j * team.lanes;
        values[j] = i < length ? LOAD(IN_TYPE, in, i * m.stride[2]) : 0.0f;
        mean += values[j];
    }
    COMBINE_TEAM(team, shared, mean, op_add)
    mean /= length;
    float squares = 0.0f;
    UNROLL for (int j = 0; j < CACHED; ++j)
        squares += team.lane + j * team.lanes < length ? (values[j] - mean) * (values[j] - mean) : 0.0f;
    COMBINE_TEAM(team, shared, squares, op_add)
    if (team.active && team.lane == 0)
        vstore2((float2)(mean, squares), (image * m.channels + channel) * m.parts.value + part, moments + moments_at);
}
