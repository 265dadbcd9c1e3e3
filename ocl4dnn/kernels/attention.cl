// softmax(epilogue(queries * keys)) * values, with the scores only in registers and local memory.
//
// A work-group takes TILE_Q queries and SPAN features of the values, and walks the keys SPAN at a time. It keeps each
// query's largest score so far, and rescales its sums when that grows. LANES work-items share PART_Q queries: each has
// every LANES-th key of the scores, and one quad of the values' features.
#include "attention_shared.cl"

#define LANES (SPAN / 4)
#define PITCH (LANES + 1)
#define ROWS_AT_ONCE (GROUP_SIZE / LANES)
#define KEY_LOADS (SPAN / ROWS_AT_ONCE)
#ifdef FEW_REGISTERS
#define INNER_LOOP NO_UNROLL
#else
#define INNER_LOOP _Pragma("unroll 4")
#endif

INLINE float combine_lanes(local const float4* lanes, bool maximum) {
    float4 all = lanes[0];
    UNROLL for (int i = 1; i < LANES / 4; ++i)
        all = maximum ? fmax(all, lanes[i]) : all + lanes[i];
    return maximum ? fmax(fmax(all.x, all.y), fmax(all.z, all.w)) : (all.x + all.y) + (all.z + all.w);
}

KERNEL attention(ATTENTION_ARGUMENTS) {
    LOCAL(float4, query_tile, 2 * TILE_Q + SPAN + CEIL(TILE_Q * LANES / 4, PITCH), [PITCH]);
    local float4 (*key_or_value_tile)[PITCH] = query_tile + TILE_Q;
    local float4 (*weights)[PITCH] = key_or_value_tile + SPAN;
    local float4 (*by_lane)[LANES / 4] = (local float4 (*)[LANES / 4])(weights + TILE_Q);
    // Two rows are interleaved, as in product_fma.cl.
    const int lane = (int)get_local_id(0) / 2 % LANES;
    const int row = (int)get_local_id(0) / (2 * LANES) * 2 + (int)get_local_id(0) % 2;
    int index = get_group_id(0);
    const int value_feature = peel(&index, p.value_tiles) * SPAN + 4 * lane;
    const int first_query = peel(&index, p.query_tiles) * TILE_Q;
    struct Spot spot = {{0, peel(&index, p.inner_batch)}, 0, 0, 0};
    spot.batch[0] = index;
    const struct Epilogue e = THE_EPILOGUE;

    float4 sums[PART_Q];
    float largest[PART_Q];
    float total[PART_Q];
    UNROLL for (int q = 0; q < PART_Q; ++q) {
        sums[q] = total[q] = 0.0f;
        largest[q] = -INFINITY;
    }

    for (int first_key = 0; first_key < p.keys; first_key += SPAN) {
        float4 next_values[KEY_LOADS];
        UNROLL for (int i = 0; i < KEY_LOADS; ++i) {
            spot.image = first_key + row + i * ROWS_AT_ONCE;
            spot.channel = value_feature;
            FETCH(next_values[i], VALUE_TYPE, values, p.value, spot, p.keys, p.value_features)
        }
        float scores[PART_Q][4] = {{0.0f}};
        for (int feature = 0; feature < p.features; feature += SPAN) {
            spot.channel = feature + 4 * lane;
            float4 next_keys[KEY_LOADS];
            UNROLL for (int i = 0; i < KEY_LOADS; ++i) {
                spot.image = first_key + row + i * ROWS_AT_ONCE;
                FETCH(next_keys[i], KEY_TYPE, keys, p.key, spot, p.keys, p.features)
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (first_key == 0 || p.features > SPAN) {
                UNROLL for (int q = 0; q < PART_Q; ++q) {
                    spot.image = first_query + row + q * ROWS_AT_ONCE;
                    FETCH(query_tile[row + q * ROWS_AT_ONCE][lane], QUERY_TYPE, queries, p.query, spot, p.queries, p.features)
                }
            }
            UNROLL for (int i = 0; i < KEY_LOADS; ++i)
                key_or_value_tile[row + i * ROWS_AT_ONCE][lane] = next_keys[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            INNER_LOOP for (int f = 0; f < LANES; ++f) {
                UNROLL for (int k = 0; k < 4; ++k) {
                    const float4 b = key_or_value_tile[lane + k * LANES][f];
                    UNROLL for (int q = 0; q < PART_Q; ++q) {
                        const float4 a = query_tile[row + q * ROWS_AT_ONCE][f];
                        scores[q][k] = fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, scores[q][k]))));
                    }
                }
            }
        }

        UNROLL for (int q = 0; q < PART_Q; ++q) {
            float own_largest = largest[q];
            spot.image = min(first_query + row + q * ROWS_AT_ONCE, p.queries - 1);
            UNROLL for (int k = 0; k < 4; ++k) {
                const int key = first_key + lane + k * LANES;
                spot.channel = min(key, p.keys - 1);
                const float score = score_of(&e, scores[q][k], terms_of_key(&e, spot.channel), spot);
                scores[q][k] = key < p.keys ? score : -INFINITY;
                own_largest = fmax(own_largest, scores[q][k]);
            }
            ((local float*)by_lane[row + q * ROWS_AT_ONCE])[lane] = own_largest;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int i = 0; i < KEY_LOADS; ++i)
            key_or_value_tile[row + i * ROWS_AT_ONCE][lane] = next_values[i];
        UNROLL for (int q = 0; q < PART_Q; ++q) {
            const float now = combine_lanes(by_lane[row + q * ROWS_AT_ONCE], true);
            const float centre = centre_for(now);
            const float shrink = quick_exp(largest[q] - centre);
            largest[q] = now;
            sums[q] *= USABLE(shrink);
            total[q] *= shrink;
            UNROLL for (int k = 0; k < 4; ++k) {
                const float weight = quick_exp(scores[q][k] - centre);
                total[q] += weight;
                ((local float*)weights[row + q * ROWS_AT_ONCE])[lane + k * LANES] = USABLE(weight);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        INNER_LOOP for (int k = 0; k < LANES; ++k) {
            UNROLL for (int q = 0; q < PART_Q; ++q) {
                float weight[4];
                SPREAD(weight, weights[row + q * ROWS_AT_ONCE][k]);
                UNROLL for (int i = 0; i < 4; ++i)
                    sums[q] += weight[i] * key_or_value_tile[4 * k + i][lane];
            }
        }
    }

    UNROLL for (int q = 0; q < PART_Q; ++q)
        ((local float*)by_lane[row + q * ROWS_AT_ONCE])[lane] = total[q];
    barrier(CLK_LOCAL_MEM_FENCE);
    spot.channel = value_feature;
    UNROLL for (int q = 0; q < PART_Q; ++q) {
        const float weight = combine_lanes(by_lane[row + q * ROWS_AT_ONCE], false);
        // Mesa would take a product with the constant zero for zero.
        const float4 mean = sums[q] / (IS_DROPPED(weight) ? INFINITY : weight);
        float results[4];
        SPREAD(results, mean);
        spot.image = first_query + row + q * ROWS_AT_ONCE;
        if (spot.image < p.queries && value_feature < p.value_features)
            STORE_CHANNELS(OUT_TYPE, out, out_at + offset_of(&p.out, spot), &p.out, p.value_features - value_feature, results)
    }
}
