// The portable float product, in OpenCL C 1.2.
//
// A work-group computes TILE_M x TILE_N sums, a step of k at a time. While it multiplies one pair of
// tiles in local memory, the next pair is on its way into registers. A work-item holds PART_M x PART_N sums,
// as 4 x 4 blocks that are spread over the tile so that neighbours read neighbouring quads:
//
//            ITEMS_N quads   ITEMS_N quads
//           +---------------+---------------+
//   ITEMS_M | # . . .       | # . . .       |
//    quads  | . . . .       | . . . .       |      # = the blocks of work-item 0,
//           +---------------+---------------+          for PART_M = PART_N = 8
//           | # . . .       | # . . .       |
#include "patches.cl"

#define ITEMS_M (TILE_M / PART_M)
#define ITEMS_N (TILE_N / PART_N)

// The tiles are stored transposed, side by side. One quad of padding spreads those stores over the banks.
#define PITCH ((TILE_M + TILE_N) / 4 + 1)
#ifdef PATCHES
#define SLICE_CHUNKS LARGER(2 * STEP * PITCH, FINISHING_QUADS)
#else
#define SLICE_CHUNKS (2 * STEP * PITCH)
#endif

INLINE float4 fetch_left(const struct ProductParams* p, global const STORED(LEFT_TYPE) * left, row_t row, int k) {
    if (ALIGNED || p->left_chunks) {
        const struct Tap tap = locate_tap(p, k);
        return k < p->depth && is_inside(p, row, tap) ? LOAD4(LEFT_TYPE, left, START_OF(row) + tap.offset) : (float4)(0.0f);
    }
    return (float4)(left_value(p, left, row, k), left_value(p, left, row, k + 1), left_value(p, left, row, k + 2),
                    left_value(p, left, row, k + 3));
}

#ifdef PROLOGUE
// The compiler of PoCL 6 aborts if the factors are loaded any earlier, as LOAD_FACTORS does.
INLINE float4 with_fresh_factors(const struct ProductParams* p, const struct Prologue* prologue, const struct Tile* tile,
                                 row_t row, int k, float4 chunk) {
    const struct Tap tap = tap_of_chunk(p, k);
    const struct Spot spot = {{tile->batch[0], tile->batch[1]}, IMAGE_OF(row), 0, tap.channel};
    const int count = p->channels.value - tap.channel;
    const float4 result = apply_prologue(prologue, load_factors(prologue, spot, count), count, chunk);
    return k < p->depth && is_inside(p, row, tap) ? result : (float4)(0.0f);
}
#else
#define with_fresh_factors(p, prologue, tile, row, k, chunk) (chunk)
#endif

// What follows a row's last value is not defined.
INLINE void put_chunk(local float4* tile, int first_k, int index, float4 chunk, int count) {
    float values[4];
    SPREAD(values, chunk);
    UNROLL for (int i = 0; i < 4; ++i)
        ((local float*)(tile + (first_k + i) * PITCH))[index] = i < count ? values[i] : 0.0f;
}

KERNEL product_fma(PRODUCT_ARGUMENTS PATCH_ARGUMENTS) {
    local float4 memory[SLICES][SLICE_CHUNKS];
    const int slice = SLICES == 1 ? 0 : (int)get_local_id(0) / SLICE_SIZE;
    const int item = (int)get_local_id(0) % SLICE_SIZE;
    const struct Tile tile = THE_TILE;
    const struct Prologue prologue = THE_PROLOGUE;
    const struct Epilogue e = THE_EPILOGUE;
    left += left_at;
    right += right_at;

    const int own_k = item % TILE_K * 4;
    row_t rows[LEFT_LOADS];
    int columns[RIGHT_LOADS];
    UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
        rows[i] = locate_row(&p, &tile, item / TILE_K + i * LOAD_SPACING);
    UNROLL for (int i = 0; i < RIGHT_LOADS; ++i)
        columns[i] = column_start(&p, &tile, item / TILE_K + i * LOAD_SPACING);

#ifdef PATCHES
    const struct PatchConstants constants = THE_PATCH_CONSTANTS;
#endif
    float4 sums[PART_N / 4][PART_M];
    UNROLL for (int n = 0; n < PART_N / 4; ++n)
        UNROLL for (int m = 0; m < PART_M; ++m)
            sums[n][m] = 0.0f;

    // The first turn only fetches and the last one only multiplies.
    int buffer = 0;
    for (int k0 = 0; k0 < p.depth + SLICES * STEP; k0 += SLICES * STEP) {
        const int next_k = k0 + slice * STEP + own_k;
        float4 next_left[LEFT_LOADS];
        float4 next_right[RIGHT_LOADS];
        UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
            next_left[i] = fetch_left(&p, left, rows[i], next_k);
        UNROLL for (int i = 0; i < RIGHT_LOADS; ++i)
            next_right[i] = next_k < p.depth ? LOAD4(RIGHT_TYPE, right, columns[i] + next_k) : (float4)(0.0f);

        if (k0 > 0) {
            UNROLL for (int k = 0; k < STEP; ++k) {
                float a[PART_M];
                float4 b[PART_N / 4];
                UNROLL for (int m = 0; m < PART_M / 4; ++m) {
                    const float4 quad = memory[slice][(buffer * STEP + k) * PITCH + m * ITEMS_M + item / ITEMS_N];
                    SPREAD(a + 4 * m, quad);
                }
                UNROLL for (int n = 0; n < PART_N / 4; ++n)
                    b[n] = memory[slice][(buffer * STEP + k) * PITCH + TILE_M / 4 + n * ITEMS_N + item % ITEMS_N];
                UNROLL for (int m = 0; m < PART_M; ++m)
                    UNROLL for (int n = 0; n < PART_N / 4; ++n)
                        sums[n][m] += a[m] * b[n];
            }
        }

        buffer ^= 1;
        UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
            if (TILE_M % LOAD_SPACING == 0 || item / TILE_K + i * LOAD_SPACING < TILE_M)
                put_chunk(memory[slice], buffer * STEP + own_k, item / TILE_K + i * LOAD_SPACING,
                          with_fresh_factors(&p, &prologue, &tile, rows[i], next_k, next_left[i]), 4);
        UNROLL for (int i = 0; i < RIGHT_LOADS; ++i)
            if (TILE_N % LOAD_SPACING == 0 || item / TILE_K + i * LOAD_SPACING < TILE_N)
                put_chunk(memory[slice], buffer * STEP + own_k, TILE_M + item / TILE_K + i * LOAD_SPACING, next_right[i],
                          p.depth - next_k);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#ifdef PATCHES
    UNROLL for (int n = 0; n < PART_N / 4; ++n)
        UNROLL for (int m = 0; m < PART_M; ++m)
            memory[slice][(4 * (m / 4 * ITEMS_M + item / ITEMS_N) + m % 4) * (STAGING_PITCH / 4) + n * ITEMS_N + item % ITEMS_N] = sums[n][m];
    barrier(CLK_LOCAL_MEM_FENCE);
    FINISH_PATCH(constants)
#else
#if SLICES > 1
    // Tiles with slices are small enough for their sums to take the operands' place.
    UNROLL for (int i = 0; i < PART_M * PART_N / 4; ++i)
        memory[slice][i * SLICE_SIZE + item] = sums[i / PART_M][i % PART_M];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice > 0)
        return;
    for (int other = 1; other < SLICES; ++other)
        UNROLL for (int i = 0; i < PART_M * PART_N / 4; ++i)
            sums[i / PART_M][i % PART_M] += memory[other][i * SLICE_SIZE + item];
#endif

    // The blocks take turns in the first four sums, which keeps this loop rolled and the program small.
    NO_UNROLL for (int block = 0; block < PART_M * PART_N / 16; ++block) {
        const struct Quad quad = locate_quad(&p, &e, &tile, 4 * (block / (PART_M / 4) * ITEMS_N + item % ITEMS_N));
        store_rows(&p, &e, &tile, &quad, out + out_at, 4 * (block % (PART_M / 4) * ITEMS_M + item / ITEMS_N), 1, 4, sums[0]);
        UNROLL for (int i = 4; i < PART_M * PART_N / 4; ++i)
            sums[(i - 4) / PART_M][(i - 4) % PART_M] = sums[i / PART_M][i % PART_M];
    }
#endif
}
