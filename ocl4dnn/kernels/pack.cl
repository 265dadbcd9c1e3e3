// Rearranges [image][group][channel][pixel] into [image][group][chunk][pixel], where a chunk is 16 bytes of
// successive channels: the form that dot and matrix instructions read. The spatial padding is written out as
// `fill`, so the product needs no bounds tests. Channels past the last are zero.
// With FOLDS, the width counts windows, and each channel is followed by its further taps along the width.
#include "storage.cl"

#define CHUNK (PACKS_HALVES ? 8 : 16)

KERNEL pack(IN(IN_TYPE, in), OUT(i32, out), struct PackParams p) {
    const int chunk_index = get_global_id(0);
    if (chunk_index >= p.count)
        return;
    int index = chunk_index;
    int start = in_at;
    bool inside = true;
    const int left = FOLDS ? peel(&index, p.padded_size[2]) * p.fold_stride - p.pad[2] : 0;
    UNROLL for (int axis = FOLDS ? 1 : 2; axis >= 0; --axis) {
        const int coordinate = peel(&index, p.padded_size[axis]) - p.pad[axis];
        inside &= within(coordinate, p.in_size[axis]);
        start += coordinate * p.pixel_stride[axis];
    }
    const int first_channel = peel(&index, p.chunks) * CHUNK;
    start += peel(&index, p.groups) * p.group_stride;
    start += index * p.image_stride + (FOLDS ? 0 : first_channel * p.channel_stride);

    VALUE values[CHUNK];
    if (FOLDS) {
        UNROLL for (int i = 0; i < CHUNK; ++i) {
            int channel = first_channel + i;
            const int x = left + peel(&channel, p.folded_taps) * p.fold_dilation;
            const int position = start + channel * p.channel_stride + x * p.pixel_stride[2];
            values[i] = channel >= p.channels ? 0 : inside & within(x, p.in_size[2]) ? LOAD(IN_TYPE, in, position) : p.fill;
        }
    } else if (inside && p.aligned_channels) {
        UNROLL for (int i = 0; i < CHUNK; i += 4) {
            const PASTE(VALUE, 4) quad = LOAD4(IN_TYPE, in, start + i);
            SPREAD(values + i, quad);
        }
    } else {
        UNROLL for (int i = 0; i < CHUNK; ++i)
            values[i] = first_channel + i >= p.channels ? 0
                        : inside                        ? LOAD(IN_TYPE, in, start + i * p.channel_stride)
                                                        : p.fill;
    }
#if PACKS_HALVES
    uint words[4];
    UNROLL for (int i = 0; i < 4; ++i)
        __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(words[i]) : "f"(values[2 * i + 1]), "f"(values[2 * i]));
    ((global uint4*)out)[chunk_index] = QUAD_OF(uint4, words);
#else
    int words[4];
    UNROLL for (int i = 0; i < 4; ++i)
        words[i] = as_int(QUAD_OF(char4, values + 4 * i));
    ((global int4*)out)[chunk_index] = QUAD_OF(int4, words);
#endif
}
