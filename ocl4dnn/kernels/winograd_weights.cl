// [output][input][3][3] to [36][output][input].
#include "winograd.cl"

KERNEL winograd_weights(IN(f32, weights), OUT(f32, transformed), int count) {
    const int index = get_global_id(0);
    if (index >= count)
        return;
    float tile[36];
    UNROLL for (int i = 0; i < 9; ++i)
        tile[i / 3 * 6 + i % 3] = weights[weights_at + index * 9 + i];
    TRANSFORM_TILE(transform_weights, tile, 3, 6)
    UNROLL for (int i = 0; i < 36; ++i)
        transformed[i * count + index] = tile[i];
}
