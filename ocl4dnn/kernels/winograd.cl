// Winograd's F(4x4, 3x3): a 4x4 tile of outputs takes 36 products per channel instead of 144.
// The polynomials are evaluated at 0, +-NEAR, +-FAR and infinity. These points keep the rounding error several
// times smaller than the usual 1 and 2, and their powers are exact in FP32.
#pragma once
#include "storage.cl"

#define NEAR 0.75f
#define FAR 1.5f
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)

// Each transform works in place on six values that lie `step` apart in a 6x6 tile.
#define AT(i) v[(i) * step]

INLINE void transform_weights(float* v, int step) {
    const float first = AT(0), middle = AT(1), last = AT(2);
    AT(0) = first / (NEAR2 * FAR2);
    AT(1) = (first + NEAR2 * last + NEAR * middle) / (2 * NEAR2 * (NEAR2 - FAR2));
    AT(2) = (first + NEAR2 * last - NEAR * middle) / (2 * NEAR2 * (NEAR2 - FAR2));
    AT(3) = (first + FAR2 * last + FAR * middle) / (2 * FAR2 * (FAR2 - NEAR2));
    AT(4) = (first + FAR2 * last - FAR * middle) / (2 * FAR2 * (FAR2 - NEAR2));
    AT(5) = last;
}

INLINE void transform_input(float* v, int step) {
    const float even_near = AT(4) - FAR2 * AT(2), odd_near = AT(3) - FAR2 * AT(1);
    const float even_far = AT(4) - NEAR2 * AT(2), odd_far = AT(3) - NEAR2 * AT(1);
    AT(0) = NEAR2 * FAR2 * AT(0) - (NEAR2 + FAR2) * AT(2) + AT(4);
    AT(5) = NEAR2 * FAR2 * AT(1) - (NEAR2 + FAR2) * AT(3) + AT(5);
    AT(1) = even_near + NEAR * odd_near;
    AT(2) = even_near - NEAR * odd_near;
    AT(3) = even_far + FAR * odd_far;
    AT(4) = even_far - FAR * odd_far;
}

INLINE void transform_output(float* v, int step) {
    const float even_near = AT(1) + AT(2), odd_near = AT(1) - AT(2);
    const float even_far = AT(3) + AT(4), odd_far = AT(3) - AT(4);
    AT(0) += even_near + even_far;
    AT(1) = NEAR * odd_near + FAR * odd_far;
    AT(2) = NEAR2 * even_near + FAR2 * even_far;
    AT(3) = NEAR * NEAR2 * odd_near + FAR * FAR2 * odd_far + AT(5);
}

#define TRANSFORM_TILE(transform, tile, rows, columns) \
    UNROLL for (int i = 0; i < rows; ++i) \
        transform(tile + 6 * i, 1); \
    UNROLL for (int i = 0; i < columns; ++i) \
        transform(tile + i, 6);
