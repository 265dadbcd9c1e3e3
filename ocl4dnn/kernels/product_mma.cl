// The int8 and half products on NVIDIA's matrix units. Both instructions take 32 bytes of k, laid out alike.
// STAGES tiles are in flight as asynchronous copies, and each warp computes PART_M x PART_N sums.
#define STAGING_PITCH (TILE_N + 8)
#include "packed.cl"
#include "ptx.cl"

#define LEFT_CHUNKS (TILE_K * TILE_M)
#define STAGE_CHUNKS (LEFT_CHUNKS + TILE_K * TILE_N)
#define BLOCKS_M (PART_M / 16)
#define BLOCKS_N (PART_N / 8)

#if INT8_SUMS
typedef int2 sum2_t;
#define MULTIPLY(sums, a, b0, b1) MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r", sums, a, b0, b1)
#else
typedef float2 sum2_t;
#define MULTIPLY(sums, a, b0, b1) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", sums, a, b0, b1)
#endif

KERNEL product_mma(PRODUCT_ARGUMENTS, int row_length) {
    local int4 memory[LARGER(STAGES * STAGE_CHUNKS, STAGING_QUADS)] __attribute__((aligned(128)));
    const int item = get_local_id(0);
    const int lane = item % 32;
    const int warp_row = item / 32 / WARPS_N * PART_M;
    const int warp_column = item / 32 % WARPS_N * PART_N;
    const struct Tile tile = locate_tile(&p, TILE_M, TILE_N);

    global const int4* right_chunks = (global const int4*)right;
    int left_start[LEFT_LOADS];
    int right_start[RIGHT_LOADS];
    UNROLL for (int i = 0; i < LEFT_LOADS; ++i)
        left_start[i] = left_at + left_row_start(&p, &tile, item / TILE_K + i * LEFT_DOWN);
    UNROLL for (int i = 0; i < RIGHT_LOADS; ++i)
        right_start[i] = locate_column(&p, &tile, item % RIGHT_ACROSS + i * RIGHT_ACROSS).start;
    const int left_slot = swizzled(item / TILE_K, item % TILE_K, TILE_K);
    const int right_slot = LEFT_CHUNKS + item / RIGHT_ACROSS * TILE_N + item % RIGHT_ACROSS;
    const uint left_row = 16 * swizzled(warp_row + lane % 16, lane / 16, TILE_K);
    const int right_rows = LEFT_CHUNKS + lane / 8 % 2 * TILE_N + warp_column + lane / 16 * 8 + lane % 8;

    sum_t sums[BLOCKS_M][BLOCKS_N][4] = {{{0}}};
    int offset = tap_of(&p, taps, tile.first_k + item / RIGHT_ACROSS).x;
    int fetched = 0;
    // Fetching runs STAGES - 1 tiles ahead, so the first turns only fetch.
    NO_UNROLL for (int k0 = tile.first_k; k0 < tile.end_k + (STAGES - 1) * TILE_K; k0 += TILE_K) {
        const bool multiplies = k0 >= tile.first_k + (STAGES - 1) * TILE_K;
        if (multiplies) {
            AWAIT_COPIES(STAGES_IN_FLIGHT);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (k0 < tile.end_k) {
            local int4* stage = memory + fetched * STAGE_CHUNKS;
            const int left_k = k0 + item % TILE_K;
            const int right_k = k0 + item / RIGHT_ACROSS;
            UNROLL for (int i = 0; i < LEFT_LOADS; ++i) {
                if (LEFT_QUADS)
                    copy16_async(shared_address(stage + left_slot + i * GROUP_SIZE),
                                 left + (left_start[i] + left_k * CHUNK), left_k < p.depth);
                else
                    stage[left_slot + i * GROUP_SIZE] = assemble_chunk(left + left_start[i], left_k, row_length);
            }
            UNROLL for (int i = 0; i < RIGHT_LOADS; ++i) {
                const uint to = shared_address(stage + right_slot + i * RIGHT_ACROSS);
                if (taps)
                    copy16_cached_async(to, right_chunks + (right_start[i] + offset), right_k < p.depth);
                else
                    copy16_async(to, right_chunks + (right_start[i] + offset), right_k < p.depth);
            }
            offset = tap_of(&p, taps, right_k + TILE_K).x;
        }
        commit_copies();
        fetched = fetched + 1 == STAGES ? 0 : fetched + 1;
        if (multiplies) {
            const uint stage = shared_address(memory + fetched * STAGE_CHUNKS);
            UNROLL for (int k = 0; k < TILE_K; k += 2) {
                uint a[BLOCKS_M][4], b[BLOCKS_N / 2][4];
                UNROLL for (int m = 0; m < BLOCKS_M; ++m)
                    load_matrices(a[m], stage + (left_row ^ 16 * k) + 16 * m * 16 * TILE_K);
                UNROLL for (int n = 0; n < BLOCKS_N / 2; ++n)
                    load_matrices(b[n], stage + 16 * (right_rows + k * TILE_N + n * 16));
                UNROLL for (int m = 0; m < BLOCKS_M; ++m)
                    UNROLL for (int n = 0; n < BLOCKS_N; ++n)
                        MULTIPLY(sums[m][n], a[m], b[n / 2][n % 2 * 2], b[n / 2][n % 2 * 2 + 1]);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    local sum2_t* staged = (local sum2_t*)memory + ((warp_row + lane / 4) * STAGING_PITCH + warp_column) / 2 + lane % 4;
    UNROLL for (int m = 0; m < BLOCKS_M; ++m)
        UNROLL for (int n = 0; n < BLOCKS_N; ++n)
            UNROLL for (int i = 0; i < 2; ++i)
                staged[(m * 16 + i * 8) * (STAGING_PITCH / 2) + n * 4] = (sum2_t)(sums[m][n][2 * i], sums[m][n][2 * i + 1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const struct Epilogue e = EPILOGUE;
    store_staged(&p, &e, &tile, (local const sum4_t*)memory, out, out_at, INT8_SUMS ? 0 : partial);
}
