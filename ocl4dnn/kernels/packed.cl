// Operand access for products over 16-byte chunks of int8 or half values. Depth and the right operand's strides
// count chunks (see pack.cl). The left operand is row-major, and its strides count elements.
#pragma once
#include "product.cl"

#define LEFT_DOWN (GROUP_SIZE / TILE_K)
#define LEFT_LOADS ((TILE_M + LEFT_DOWN - 1) / LEFT_DOWN)
#define RIGHT_ACROSS (GROUP_SIZE / TILE_K)
#define RIGHT_LOADS ((TILE_N + RIGHT_ACROSS - 1) / RIGHT_ACROSS)
#define CHUNK (16 / LEFT_SIZE)

// A chunk of an int8 row that is neither aligned nor padded.
INLINE int4 assemble_chunk(global const void* row, int chunk, int row_length) {
    global const char* bytes = row;
    char values[16];
    UNROLL for (int i = 0; i < 16; ++i)
        values[i] = 16 * chunk + i < row_length ? bytes[16 * chunk + i] : 0;
    int words[4];
    UNROLL for (int i = 0; i < 4; ++i)
        words[i] = as_int(QUAD_OF(char4, values + 4 * i));
    return QUAD_OF(int4, words);
}
