// out[position + index * axis_stride] = update, or COMBINE of both. Negative indices count from the end.
// The walk covers the output, the updates and the indices, and each work-item makes `steps` updates in order.
#include "functions.cl"
#include "walk.cl"

KERNEL scatter(IN(UPDATE_TYPE, updates), IN(INDEX_TYPE, indices), OUT(OUT_TYPE, out), struct Walk walk,
               struct ScatterParams p) {
    if ((int)get_global_id(0) >= walk.count)
        return;
    int position[TENSORS];
    locate(&walk, get_global_id(0), position);
    for (int step = 0; step < p.steps; ++step) {
        int index = convert_int_sat(LOAD(INDEX_TYPE, indices, indices_at + position[2] + step * p.index_stride));
        index += index < 0 ? p.axis_size : 0;
        if (!within(index, p.axis_size))
            continue;
        const int target = out_at + position[0] + index * p.axis_stride;
        value update = LOAD(UPDATE_TYPE, updates, updates_at + position[1] + step * p.update_stride);
#ifdef COMBINE
        update = COMBINE(LOAD(OUT_TYPE, out, target), update);
#endif
        STORE(OUT_TYPE, out, target, update);
    }
}
