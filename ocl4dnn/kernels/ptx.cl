// NVIDIA's asynchronous copies and matrix instructions, as inline PTX, and the store that their kernels share.
#pragma once
#include "product.cl"

#define WARPS_N (TILE_N / PART_N)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

INLINE uint shared_address(local const void* pointer) {
    return (uint)(size_t)pointer;
}

// Where chunk `chunk` of a row lies in a tile with `row_chunks` (4 or 8) chunks of 16 bytes a row.
// Permuting the chunks frees matrix loads of bank conflicts. Padding the rows would too, but an asynchronous
// copy then fetches each memory sector twice.
INLINE int swizzled(int row, int chunk, int row_chunks) {
    return row * row_chunks + (chunk ^ (row * row_chunks / 8 & (row_chunks - 1)));
}

// Copies that are not `valid` read nothing and write zeros.
INLINE void copy16_async(uint to, global const void* from, bool valid) {
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(valid ? 16 : 0));
}

// Through the first-level cache, for data that is read again or does not start on a sector.
INLINE void copy16_cached_async(uint to, global const void* from, bool valid) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(valid ? 16 : 0));
}

INLINE void copy4_async(uint to, global const void* from, bool valid) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(valid ? 4 : 0));
}

INLINE void commit_copies(void) {
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define AWAIT_COPIES(groups_left) __asm__ volatile("cp.async.wait_group " TEXT(groups_left) ";" ::: "memory")

// Four matrices of 8 rows of 16 bytes. Each lane names one row and receives one word of each matrix.
INLINE void load_matrices(uint to[4], uint row_address) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row_address)
                 : "memory");
}

// sums (16 x 8) += a (16 rows of 32 bytes) * b (8 columns of 32 bytes), for any element type.
#define MMA(shape_and_types, sum_constraint, sums, a, b0, b1) \
    __asm__("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : sum_constraint((sums)[0]), sum_constraint((sums)[1]), sum_constraint((sums)[2]), sum_constraint((sums)[3]) \
        : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"(b0), "r"(b1))

// Sums leave through local memory: stores become coalesced, and the epilogue is compiled once, not per register.
#define STAGING_QUADS (TILE_M * STAGING_PITCH / 4)
#define QUADS_ACROSS (TILE_N / 4)
#define QUADS_DOWN (GROUP_SIZE / QUADS_ACROSS)
#define ROWS_IN_FLIGHT (TILE_M / QUADS_DOWN < 4 ? TILE_M / QUADS_DOWN : 4)

INLINE void store_staged(const struct ProductParams* p, const struct Epilogue* e, const struct Tile* tile,
                         local const sum4_t* staged, global STORED(OUT_TYPE) * out, int out_at, global float* partial) {
    const int across = get_local_id(0) % QUADS_ACROSS;
    const int down = get_local_id(0) / QUADS_ACROSS;
    if (partial) {
        _Pragma("unroll 4") for (int row = down; row < TILE_M; row += QUADS_DOWN)
            store_partial(p, tile, partial, tile->first_row + row, tile->first_column + 4 * across,
                          convert_float4(staged[row * (STAGING_PITCH / 4) + across]));
        return;
    }
    const struct Quad quad = locate_quad(p, e, tile, 4 * across, out_at);
    NO_UNROLL for (int first = down; first < TILE_M; first += ROWS_IN_FLIGHT * QUADS_DOWN) {
        float4 addends[ROWS_IN_FLIGHT];
        int4 terms[ROWS_IN_FLIGHT];
        UNROLL for (int i = 0; i < ROWS_IN_FLIGHT; ++i) {
            addends[i] = load_addends(p, e, &quad, tile->first_row + first + i * QUADS_DOWN);
            terms[i] = row_terms(p, e, &quad, tile->first_row + first + i * QUADS_DOWN);
        }
        UNROLL for (int i = 0; i < ROWS_IN_FLIGHT; ++i) {
            const int row = first + i * QUADS_DOWN;
            store_quad(p, e, &quad, out, tile->first_row + row, staged[row * (STAGING_PITCH / 4) + across], terms[i],
                       addends[i]);
        }
    }
}
