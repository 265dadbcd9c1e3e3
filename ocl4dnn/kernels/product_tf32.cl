// The float product on NVIDIA's matrix units. STAGES tiles are in flight as asynchronous copies, and each warp
// computes PART_M x PART_N sums.
//
// With THREE_PRODUCTS it has FP32 accuracy. Each operand is split into a TF32 number and a remainder, and
// high * high + high * low + low * high is summed. The units truncate when they add, which would bias a long sum,
// so they only add 16 values of k, and ordinary rounded additions do the rest.
#define STAGING_PITCH (TILE_N + 4)
// At run time, so that all layers share a program per tile. The driver builds only one at a time.
#define RIGHT_MODE (p->right_mode)
#include "ptx.cl"

#define LEFT_WORDS (TILE_M * TILE_K)
#define STAGE_WORDS (LEFT_WORDS + TILE_K * TILE_N)

// Where a quad of the right tile lies. As in swizzled(), but for lanes that read two quads of four rows.
INLINE int right_quad_at(int k, int quad) {
    return (LEFT_WORDS + k * TILE_N) / 4 + (quad ^ (2 * (k & 3)));
}

#define LEFT_WIDTH (LEFT_QUADS ? 4 : 1)
#define LEFT_ACROSS (TILE_K / LEFT_WIDTH)
#define LEFT_DOWN (GROUP_SIZE / LEFT_ACROSS)

#define BLOCKS_M (PART_M / 16)
#define BLOCKS_N (PART_N / 8)
#define MMA_TF32(sums, a, b0, b1) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", sums, a, b0, b1)

INLINE void split(uint bits, uint* high, uint* low) {
#if THREE_PRODUCTS
    *high = (bits + 0x1000u) & 0xffffe000u;
    *low = as_uint(as_float(bits) - as_float(*high));
#else
    __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(*high) : "f"(as_float(bits)));
    *low = 0;
#endif
}

// `mode` is a constant at each call.
INLINE void fetch_right(const struct ProductParams* p, const struct Tile* tile, global const float* right,
                        global const int* taps, struct Column column, int2 block_tap, int k0, uint stage, int mode) {
    const int width = mode == RIGHT_QUADS ? 4 : 1;
    const int across = (int)get_local_id(0) % (TILE_N / width) * width;
    const int own_row = (int)get_local_id(0) / (TILE_N / width);
    UNROLL for (int first = 0; first < TILE_K; ++first) {
        if (first % (GROUP_SIZE * width / TILE_N) != 0)
            continue;
        const int down = first + own_row;
        const uint to =
            stage + 4 * (first & ~3) * TILE_N + 16 * right_quad_at(first % 4 + own_row, across / 4) + 4 * (across % 4);
        const bool valid = k0 + down < tile->end_k;
        if (mode == RIGHT_QUADS) {
            copy16_async(to, right + (column.start + (k0 + down) * p->right_depth_stride), valid);
        } else {
            const int2 tap = mode == RIGHT_TAPS ? tap_of(p, taps, k0 + down) : block_tap;
            const int channel = mode == RIGHT_TAPS ? 0 : down * p->right_depth_stride;
            copy4_async(to, right + (column.start + tap.x + channel), valid && tap_is_inside(p, column, tap));
        }
    }
}

INLINE void fetch_stage(const struct ProductParams* p, const struct Tile* tile, global const float* left,
                        global const float* right, global const int* taps, struct Column column, int2 block_tap,
                        int k0, uint stage) {
    const int item = get_local_id(0);
    const int left_k = item % LEFT_ACROSS * LEFT_WIDTH;
    UNROLL for (int first = 0; first < TILE_M; first += LEFT_DOWN) {
        const int row = first + item / LEFT_ACROSS;
        const uint to = stage + 16 * (first / 8 * 2 * TILE_K + swizzled(first % 8 + item / LEFT_ACROSS, left_k / 4, TILE_K / 4)) +
                        4 * (left_k % 4);
        global const float* from = left + (left_row_start(p, tile, row) + k0 + left_k);
        if (LEFT_QUADS)
            copy16_async(to, from, k0 + left_k < tile->end_k);
        else
            copy4_async(to, from, k0 + left_k < tile->end_k);
    }
    if (RIGHT_MODE == RIGHT_QUADS)
        fetch_right(p, tile, right, taps, column, block_tap, k0, stage, RIGHT_QUADS);
    else if (RIGHT_MODE == RIGHT_BLOCKS)
        fetch_right(p, tile, right, taps, column, block_tap, k0, stage, RIGHT_BLOCKS);
    else
        fetch_right(p, tile, right, taps, column, block_tap, k0, stage, RIGHT_TAPS);
}

// Sixteen values of k. A lane reads four neighbouring columns at once and gives them to four different blocks,
// so block j of a group of four holds the group's columns j, j + 4, j + 8, ...
INLINE void multiply16(float sums[BLOCKS_M][BLOCKS_N][4], const uint left_rows[2], local const uint4* right_quads) {
    uint b_high[BLOCKS_N][4], b_low[BLOCKS_N][4];
    UNROLL for (int group = 0; group < BLOCKS_N / 4; ++group) {
        UNROLL for (int k = 0; k < 4; ++k) {
            const uint4 quad = right_quads[k * TILE_N + group * 8];
            uint b[4];
            SPREAD(b, quad);
            UNROLL for (int j = 0; j < 4; ++j)
                split(b[j], &b_high[4 * group + j][k], &b_low[4 * group + j][k]);
        }
    }
    UNROLL for (int m = 0; m < BLOCKS_M; ++m) {
        uint a_high[2][4], a_low[2][4];
        UNROLL for (int h = 0; h < 2; ++h) {
            uint a[4];
            load_matrices(a, left_rows[h] + 4 * m * 16 * TILE_K);
            UNROLL for (int i = 0; i < 4; ++i)
                split(a[i], &a_high[h][i], &a_low[h][i]);
        }
#if THREE_PRODUCTS
        // The small products go first, while truncation still costs them nothing.
        float part[BLOCKS_N][4] = {{0.0f}};
        UNROLL for (int h = 0; h < 2; ++h) {
            UNROLL for (int n = 0; n < BLOCKS_N; ++n)
                MMA_TF32(part[n], a_low[h], b_high[n][2 * h], b_high[n][2 * h + 1]);
            UNROLL for (int n = 0; n < BLOCKS_N; ++n)
                MMA_TF32(part[n], a_high[h], b_low[n][2 * h], b_low[n][2 * h + 1]);
        }
        UNROLL for (int h = 0; h < 2; ++h)
            UNROLL for (int n = 0; n < BLOCKS_N; ++n)
                MMA_TF32(part[n], a_high[h], b_high[n][2 * h], b_high[n][2 * h + 1]);
        UNROLL for (int n = 0; n < BLOCKS_N; ++n)
            UNROLL for (int i = 0; i < 4; ++i)
                sums[m][n][i] += part[n][i];
#else
        UNROLL for (int h = 0; h < 2; ++h)
            UNROLL for (int n = 0; n < BLOCKS_N; ++n)
                MMA_TF32(sums[m][n], a_high[h], b_high[n][2 * h], b_high[n][2 * h + 1]);
#endif
    }
}

// An infinity's remainder is NaN, which spoils its sums. Those few are done again with plain arithmetic.
INLINE void redo_non_finite(const struct ProductParams* p, const struct Tile* tile, global const float* left,
                            global const float* right, global const int* taps, local float* staged, int first_row,
                            int first_column) {
    NO_UNROLL for (int i = 0; i < PART_M * PART_N / 32; ++i) {
        const int row = first_row + i / (PART_N / 4) * 8;
        const int n = first_column + i % (PART_N / 4) / 8 * 32 + i % 8;
        if (isfinite(staged[row * STAGING_PITCH + n]))
            continue;
        const int in_quad = RIGHT_MODE == RIGHT_QUADS ? n % 4 : 0;
        const struct Column column = locate_column(p, tile, n - in_quad);
        global const float* a = left + left_row_start(p, tile, row);
        float sum = 0.0f;
        NO_UNROLL for (int k = tile->first_k; k < tile->end_k && !isnan(sum); ++k) {
            const int2 tap = tap_of(p, taps, k);
            sum = fma(a[k], tap_is_inside(p, column, tap) ? right[column.start + in_quad + tap.x] : 0.0f, sum);
        }
        staged[row * STAGING_PITCH + n] = sum;
    }
}

KERNEL product_tf32(PRODUCT_ARGUMENTS) {
    local uint4 memory[LARGER(STAGES * STAGE_WORDS / 4, STAGING_QUADS)] __attribute__((aligned(128)));
    const int item = get_local_id(0);
    const int lane = item % 32;
    const int warp_row = item / 32 / WARPS_N * PART_M;
    const int warp_column = item / 32 % WARPS_N * PART_N;
    const struct Tile tile = locate_tile(&p, TILE_M, TILE_N);
    const struct Column column = locate_column(&p, &tile, (p.right_mode == RIGHT_QUADS ? 4 * item : item) % TILE_N);
    left += left_at;
    right += right_at;

    float sums[BLOCKS_M][BLOCKS_N][4] = {{{0.0f}}};
    const uint left_row = 16 * swizzled(warp_row + lane % 16, lane / 16, TILE_K / 4);
    const int right_quad = right_quad_at(lane % 4, warp_column / 4 + lane / 4);

    // Fetching runs STAGES - 1 tiles ahead, so the first turns only fetch.
    int2 block_tap = tap_of(&p, taps, tile.first_k);
    int fetched = 0;
    NO_UNROLL for (int k0 = tile.first_k; k0 < tile.end_k + (STAGES - 1) * TILE_K; k0 += TILE_K) {
        const bool multiplies = k0 >= tile.first_k + (STAGES - 1) * TILE_K;
        if (multiplies) {
            AWAIT_COPIES(STAGES_IN_FLIGHT);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (k0 < tile.end_k) {
            fetch_stage(&p, &tile, left, right, taps, column, block_tap, k0,
                        shared_address(memory) + 4 * fetched * STAGE_WORDS);
            if (p.right_mode == RIGHT_BLOCKS)
                block_tap = tap_of(&p, taps, k0 + TILE_K);
        }
        commit_copies();
        fetched = fetched + 1 == STAGES ? 0 : fetched + 1;
        if (multiplies) {
            local const uint4* stage = memory + fetched * (STAGE_WORDS / 4);
            UNROLL for (int k = 0; k < TILE_K; k += 16) {
                const uint left_rows[2] = {shared_address(stage) + (left_row ^ 4 * k),
                                           shared_address(stage) + (left_row ^ 4 * (k + 8))};
                multiply16(sums, left_rows, stage + right_quad + k * TILE_N / 4);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    local float4* staged = (local float4*)memory;
    const int first_row = warp_row + lane / 4;
    const int first_column = warp_column + lane % 4 * 8;
    float4 total = 0.0f;
    UNROLL for (int m = 0; m < BLOCKS_M; ++m) {
        UNROLL for (int n = 0; n < BLOCKS_N; n += 4) {
            UNROLL for (int i = 0; i < 4; ++i) {
                const float4 quad = (float4)(sums[m][n][i], sums[m][n + 1][i], sums[m][n + 2][i], sums[m][n + 3][i]);
                staged[((first_row + m * 16 + i / 2 * 8) * STAGING_PITCH + first_column + n * 8) / 4 + i % 2] = quad;
                total += quad;
            }
        }
    }
    if (THREE_PRODUCTS && !isfinite(total.x + total.y + total.z + total.w))
        redo_non_finite(&p, &tile, left, right, taps, (local float*)memory, first_row, first_column);
    barrier(CLK_LOCAL_MEM_FENCE);
    const struct Epilogue e = EPILOGUE;
    store_staged(&p, &e, &tile, staged, out, out_at, partial);
}
