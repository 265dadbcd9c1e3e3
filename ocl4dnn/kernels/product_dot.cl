// The int8 product without matrix units. INSTRUCTION picks how four products are added; all give the same bits.
// A work-item holds PART_M rows of four columns.
#include "packed.cl"

#define PORTABLE 0
#define KHR_DOT 1
#define DP4A 2
#define ITEMS_N (TILE_N / 4)

// Tiles are stored chunk by chunk. The padding keeps eight neighbouring work-items on different banks.
#define LEFT_PITCH (TILE_M + 8 / TILE_K)

INLINE int add_products(int sum, int a, int b) {
#if INSTRUCTION == DP4A
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif INSTRUCTION == KHR_DOT
    return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b));
#else
    const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

KERNEL product_dot(PRODUCT_ARGUMENTS, int row_length) {
    local int4 left_tile[TILE_K][LEFT_PITCH];
    local int4 right_tile[TILE_K][TILE_N];
    const int item = get_local_id(0);
    const struct Tile tile = locate_tile(&p, TILE_M, TILE_N);
    global const int4* right_chunks = (global const int4*)right;
    int right_start[RIGHT_LOADS];
    UNROLL for (int i = 0; i < RIGHT_LOADS; ++i)
        right_start[i] = locate_column(&p, &tile, item % RIGHT_ACROSS + i * RIGHT_ACROSS).start;

    int sums[PART_M][4] = {{0}};
    for (int k0 = 0; k0 < p.depth; k0 += TILE_K) {
        const int left_k = k0 + item % TILE_K;
        UNROLL for (int i = 0; i < LEFT_LOADS; ++i) {
            const int row = item / TILE_K + i * LEFT_DOWN;
            global const char* start = left + (left_at + left_row_start(&p, &tile, row));
            left_tile[item % TILE_K][row] = !LEFT_QUADS         ? assemble_chunk(start, left_k, row_length)
                                            : left_k < p.depth ? ((global const int4*)start)[left_k]
                                                                : (int4)(0);
        }
        const int offset = tap_of(&p, taps, k0 + item / RIGHT_ACROSS).x;
        UNROLL for (int i = 0; i < RIGHT_LOADS; ++i) {
            // Interleaved, so that neighbouring work-items later read neighbouring chunks.
            const int n = item % RIGHT_ACROSS + i * RIGHT_ACROSS;
            right_tile[item / RIGHT_ACROSS][n % 4 * ITEMS_N + n / 4] = right_chunks[right_start[i] + offset];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        NO_UNROLL for (int k = 0; k < TILE_K; ++k) {
            int4 b[4];
            UNROLL for (int n = 0; n < 4; ++n)
                b[n] = right_tile[k][n * ITEMS_N + item % ITEMS_N];
            UNROLL for (int m = 0; m < PART_M; ++m) {
                const int4 a = left_tile[k][item / ITEMS_N * PART_M + m];
                UNROLL for (int n = 0; n < 4; ++n) {
                    const int sum = add_products(add_products(sums[m][n], a.x, b[n].x), a.y, b[n].y);
                    sums[m][n] = add_products(add_products(sum, a.z, b[n].z), a.w, b[n].w);
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const struct Epilogue e = EPILOGUE;
    const struct Quad quad = locate_quad(&p, &e, &tile, item % ITEMS_N * 4, out_at);
    UNROLL for (int m = 0; m < PART_M; ++m) {
        const int row = tile.first_row + item / ITEMS_N * PART_M + m;
        store_quad(&p, &e, &quad, out, row, QUAD_OF(int4, sums[m]), row_terms(&p, &e, &quad, row),
                   load_addends(&p, &e, &quad, row));
    }
}
