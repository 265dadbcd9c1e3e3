// attention.cl on NVIDIA's matrix units, for up to FEATURE_BLOCKS * 4 chunks of features. A chunk is 16 bytes: four
// floats, or with HALVES eight halves.
//
// A warp takes 16 queries and VALUE_BLOCKS * 8 chunks of the values' features, and walks its share of the keys KEY_STEP
// at a time. The order within a sum is free, so each lane's fragments are chunks as they lie in memory, and nothing is
// staged. A lane is a `row` from 0 to 7 and a `part` from 0 to 3. It has CHUNK scores of queries `row` and `row` + 8.
#include "attention_shared.cl"
#include "ptx.cl"

#define WARPS (GROUP_SIZE / 32)
#define CHUNK (HALVES ? 8 : 4)
#define KEY_STEP (4 * CHUNK)
#define KEY_BLOCKS (CHUNK / 2)
#define SUM_BLOCKS (CHUNK * VALUE_BLOCKS)
#define SUM_QUADS (2 * SUM_BLOCKS)
// A query's largest score and total weight lie in the padding after its sums.
#define STATISTICS(warp, query) staged[warp][query][SUM_QUADS]
#define MEAN_OF(sum, total) (IS_DROPPED(total) ? (sum) * 0.0f : (sum) / (total))

INLINE float from_lane(float value, int distance) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(distance));
    return value;
}

// exp() uses the same instruction, and adds care for results so small that they do not count here.
INLINE float weight_of(float score) {
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(score) : "f"(score * M_LOG2E_F));
    return score;
}

#if HALVES
#define FETCH_CHUNK(result, type, name, strides, spot, images, channels) { \
        uint4 chunk = 0; \
        if ((spot).image < (images) && (spot).channel < (channels)) \
            chunk = *(global const uint4*)(name + (name##_at + offset_of(&(strides), spot))); \
        SPREAD(result, chunk); \
    }

INLINE uint word_of(const float values[CHUNK], int word) {
    uint pair;
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values[2 * word + 1]), "f"(values[2 * word]));
    return pair;
}

// A word of the chunk that holds one feature of several keys.
INLINE uint transposed_word(uint chunks[CHUNK][4], int feature, int word) {
    uint pair;
    __asm__("prmt.b32 %0, %1, %2, %3;"
            : "=r"(pair)
            : "r"(chunks[2 * word][feature / 2]), "r"(chunks[2 * word + 1][feature / 2]), "r"(feature % 2 ? 0x7632 : 0x5410));
    return pair;
}
#else
#define FETCH_CHUNK(result, type, name, strides, spot, images, channels) { \
        float4 chunk; \
        FETCH(chunk, type, name, strides, spot, images, channels) \
        SPREAD(result, as_uint4(chunk)); \
    }

INLINE uint word_of(const float values[CHUNK], int word) {
    return as_uint(values[word]);
}

INLINE uint transposed_word(uint chunks[CHUNK][4], int feature, int word) {
    return chunks[word][feature];
}
#endif

// A chunk of each of the lane's two rows is the left operand of two instructions, as multiply_floats() takes it.
INLINE void set_word(uint rows[2][4], uint rows_low[2][4], int lower, int word, uint bits) {
    if (HALVES)
        rows[word / 2][word % 2 * 2 + lower] = bits;
    else
        split(bits, &rows[word / 2][word % 2 * 2 + lower], &rows_low[word / 2][word % 2 * 2 + lower]);
}

INLINE void multiply_by_chunk(float sums[4], uint rows[2][4], uint rows_low[2][4], const uint chunk[4]) {
#if HALVES
    UNROLL for (int h = 0; h < 2; ++h)
        MMA_HALF(sums, rows[h], chunk[2 * h], chunk[2 * h + 1]);
#else
    uint high[4];
    uint low[4];
    UNROLL for (int i = 0; i < 4; ++i)
        split(chunk[i], high + i, low + i);
    multiply_floats(sums, rows, rows_low, high, low);
#endif
}

// An infinity's remainder is NaN, which spoils sums that would have a value, as do weights that DROPS_NAN would drop.
// Those sums are done again, plainly.
INLINE float plain_mean(global const STORED(QUERY_TYPE) * queries, global const STORED(KEY_TYPE) * keys,
                        global const STORED(VALUE_TYPE) * values, const struct Epilogue* e,
                        const struct AttentionParams* p, struct Spot query) {
    float largest = -INFINITY;
    float total = 0.0f;
    float sum = 0.0f;
    struct Spot key = query;
    NO_UNROLL for (key.image = 0; key.image < p->keys && !isnan(sum); ++key.image) {
        struct Spot spot = query;
        float score = 0.0f;
        NO_UNROLL for (spot.channel = key.channel = 0; key.channel < p->features; spot.channel = ++key.channel)
            score = fma(LOAD(QUERY_TYPE, queries, offset_of(&p->query, spot)), LOAD(KEY_TYPE, keys, offset_of(&p->key, key)), score);
        spot.channel = key.image;
        score = finish_at(e, score, channel_terms(e, key.image), spot);
        const float now = fmax(largest, score);
        const float shrink = exp(largest - centre_for(now));
        const float weight = exp(score - centre_for(now));
        key.channel = query.channel;
        sum = sum * USABLE(shrink) + USABLE(weight) * LOAD(VALUE_TYPE, values, offset_of(&p->value, key));
        total = total * shrink + weight;
        largest = now;
    }
    return MEAN_OF(sum, total);
}

#define FETCH_KEYS(first) \
    UNROLL for (int i = 0; i < KEY_BLOCKS * FEATURE_BLOCKS; ++i) { \
        spot.image = (first) + i % KEY_BLOCKS * 8 + row; \
        spot.channel = (i / KEY_BLOCKS * 4 + part) * CHUNK; \
        FETCH_CHUNK(next_keys[i], KEY_TYPE, keys, p.key, spot, p.keys, p.features) \
    }
#define OWN_KEY(i) (first_key + (i) / 2 * 8 + 2 * part + (i) % 2)

KERNEL attention_mma(ATTENTION_ARGUMENTS) {
    LOCAL(float4, staged, WARPS, [16][SUM_QUADS + 1]);
    const int warp = get_local_id(0) / 32;
    const int row = get_local_id(0) % 32 / 4;
    const int part = get_local_id(0) % 4;
    const int slices = 1 << p.slices_log2;
    int index = get_group_id(0);
    const int first_feature = peel(&index, p.value_tiles) * 4 * SUM_QUADS;
    const int first_query = 16 * (peel(&index, p.query_tiles) * (WARPS >> p.slices_log2) + (warp >> p.slices_log2));
    struct Spot spot = {{0, peel(&index, p.inner_batch)}, 0, 0, 0};
    spot.batch[0] = index;
    const struct Epilogue e = THE_EPILOGUE;

    int first_key = KEY_STEP * (warp & (slices - 1));
    uint next_keys[KEY_BLOCKS * FEATURE_BLOCKS][4];
    FETCH_KEYS(first_key)
    uint query_high[FEATURE_BLOCKS][2][4];
    uint query_low[FEATURE_BLOCKS][2][4];
    UNROLL for (int i = 0; i < 2 * FEATURE_BLOCKS; ++i) {
        uint features[4];
        spot.image = first_query + i % 2 * 8 + row;
        spot.channel = (i / 2 * 4 + part) * CHUNK;
        FETCH_CHUNK(features, QUERY_TYPE, queries, p.query, spot, p.queries, p.features)
        UNROLL for (int word = 0; word < 4; ++word)
            set_word(query_high[i / 2], query_low[i / 2], i % 2, word, features[word]);
    }

    float sums[SUM_BLOCKS][4] = {{0.0f}};
    float largest[2] = {-INFINITY, -INFINITY};
    float total[2] = {0.0f, 0.0f};
    NO_UNROLL for (; first_key < p.keys; first_key += KEY_STEP * slices) {
        uint next_values[VALUE_BLOCKS][CHUNK][4];
        int4 key_terms[CHUNK];
        UNROLL for (int i = 0; i < CHUNK; ++i) {
            key_terms[i] = terms_of_key(&e, min(OWN_KEY(i), p.keys - 1));
            UNROLL for (int block = 0; block < VALUE_BLOCKS; ++block) {
                spot.image = OWN_KEY(i);
                spot.channel = first_feature + (8 * block + row) * CHUNK;
                FETCH_CHUNK(next_values[block][i], VALUE_TYPE, values, p.value, spot, p.keys, p.value_features)
            }
        }
        float products[KEY_BLOCKS][4] = {{0.0f}};
        UNROLL for (int i = 0; i < KEY_BLOCKS * FEATURE_BLOCKS; ++i)
            multiply_by_chunk(products[i % KEY_BLOCKS], query_high[i / KEY_BLOCKS], query_low[i / KEY_BLOCKS], next_keys[i]);
        FETCH_KEYS(first_key + KEY_STEP * slices)

        uint weight_high[2][4];
        uint weight_low[2][4];
        UNROLL for (int lower = 0; lower < 2; ++lower) {
            float scores[CHUNK];
            float now = largest[lower];
            spot.image = min(first_query + lower * 8 + row, p.queries - 1);
            UNROLL for (int i = 0; i < CHUNK; ++i) {
                spot.channel = min(OWN_KEY(i), p.keys - 1);
                const float score = score_of(&e, products[i / 2][2 * lower + i % 2], key_terms[i], spot);
                scores[i] = OWN_KEY(i) < p.keys ? score : -INFINITY;
                now = fmax(now, scores[i]);
            }
            now = fmax(now, from_lane(now, 1));
            now = fmax(now, from_lane(now, 2));
            const float shrink = weight_of(largest[lower] - centre_for(now));
            float own_total = 0.0f;
            UNROLL for (int i = 0; i < CHUNK; ++i)
                own_total += scores[i] = weight_of(scores[i] - centre_for(now));
            largest[lower] = now;
            total[lower] = total[lower] * shrink + own_total;
            UNROLL for (int i = 0; i < 2 * SUM_BLOCKS; ++i)
                sums[i / 2][2 * lower + i % 2] *= shrink;
            UNROLL for (int word = 0; word < 4; ++word)
                set_word(weight_high, weight_low, lower, word, word_of(scores, word));
        }
        UNROLL for (int n = 0; n < SUM_BLOCKS; ++n) {
            uint feature[4];
            UNROLL for (int word = 0; word < 4; ++word)
                feature[word] = transposed_word(next_values[n / CHUNK], n % CHUNK, word);
            multiply_by_chunk(sums[n], weight_high, weight_low, feature);
        }
    }

    UNROLL for (int i = 0; i < SUM_BLOCKS; ++i) {
        const int n = i / 4 * 4;
        const int chunk = n / CHUNK * 8 + 2 * part + i % 2;
        staged[warp][i % 4 / 2 * 8 + row][(chunk * CHUNK + n % CHUNK) / 4] =
            (float4)(sums[n][i % 4], sums[n + 1][i % 4], sums[n + 2][i % 4], sums[n + 3][i % 4]);
    }
    UNROLL for (int lower = 0; lower < 2; ++lower) {
        total[lower] += from_lane(total[lower], 1);
        total[lower] += from_lane(total[lower], 2);
        if (part == 0)
            STATISTICS(warp, lower * 8 + row).xy = (float2)(largest[lower], total[lower]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int first_warp = warp & -slices;
    NO_UNROLL for (int i = get_local_id(0) - 32 * first_warp; i < 16 * SUM_QUADS; i += 32 * slices) {
        const int query = i / SUM_QUADS;
        const int quad = i % SUM_QUADS;
        spot.image = first_query + query;
        spot.channel = first_feature + 4 * quad;
        const int count = p.value_features - spot.channel;
        if (spot.image >= p.queries || count <= 0)
            continue;
        float overall = -INFINITY;
        for (int other = first_warp; other < first_warp + slices; ++other)
            overall = fmax(overall, STATISTICS(other, query).x);
        float4 sum = 0.0f;
        float weight = 0.0f;
        for (int other = first_warp; other < first_warp + slices; ++other) {
            const float shrink = weight_of(STATISTICS(other, query).x - centre_for(overall));
            sum += shrink * staged[other][query][quad];
            weight += shrink * STATISTICS(other, query).y;
        }
        float results[4];
        const int at = out_at + offset_of(&p.out, spot);
        const float4 mean = MEAN_OF(sum, weight);
        SPREAD(results, mean);
        STORE_CHANNELS(OUT_TYPE, out, at, &p.out, count, results)
        if ((THREE_PRODUCTS || DROPS_NAN) && !all(isfinite(sum)))
            NO_UNROLL for (int j = 0; j < min(count, 4); ++j, ++spot.channel)
                STORE(OUT_TYPE, out, at + j * p.out.channel,
                      plain_mean(queries + queries_at, keys + keys_at, values + values_at, &e, &p, spot));
    }
}
