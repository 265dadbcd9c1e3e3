// Which outputs of a sliding window a work-item computes: a strip of rows of one channel.
// Neighbouring work-items follow the axis that is contiguous, so accesses are coalesced in either layout.
#pragma once
#include "spot.cl"

// PLANES promises that the input's columns are contiguous.
#define COLUMN_STRIDE(w) (PLANES ? 1 : (w).in_stride[2])

struct Place {
    int image;
    int channel;
    int z;
    int y; // in strips
    int x; // in steps of `across`
};

INLINE struct Place locate_place(const struct WindowParams* w, int index, struct Divisor across, struct Divisor strips) {
    struct Place place;
    if (!PLANES)
        place.channel = peel(&index, w->channels);
    place.x = peel(&index, across);
    place.y = peel(&index, strips);
    place.z = peel(&index, w->out_size[0]);
    if (PLANES)
        place.channel = peel(&index, w->channels);
    place.image = index;
    return place;
}

INLINE struct Spot spot_of(const struct WindowParams* w, struct Place place, int y, int x) {
    const int pixel = (place.z * w->out_size[1].value + y) * w->out_size[2].value + x;
    const struct Spot spot = {{0, 0}, place.image, pixel, place.channel};
    return spot;
}
