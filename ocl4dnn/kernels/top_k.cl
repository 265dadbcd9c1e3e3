// The first `wanted` of each line of [outer][length][inner], in order. Each work-item counts the elements that go
// before its own, and that count is its place. It gives up at `wanted`, which most reach soon, since they visit the
// line in large steps. `step` has no factor in common with the length.
#include "functions.cl"

INLINE bool exceeds(value a, value b) {
    return a > b || (a != a && b == b);
}

KERNEL top_k(IN(IN_TYPE, in), OUT(OUT_TYPE, values), OUT(INDEX_TYPE, indices), int count, struct Divisor length,
             struct Divisor inner, int wanted, int step) {
    int outer = get_global_id(0);
    if (outer >= count)
        return;
    const value own = LOAD(IN_TYPE, in, in_at + outer);
    const int column = peel(&outer, inner);
    const int position = peel(&outer, length);
    in += in_at + outer * length.value * inner.value + column;

    int place = 0;
    for (int visited = 0, i = 0; visited < length.value && place < wanted; ++visited) {
        const value other = LOAD(IN_TYPE, in, i * inner.value);
        const bool larger = exceeds(other, own);
        const bool smaller = exceeds(own, other);
        place += larger || smaller ? larger == LARGEST : i < position;
        i += i < length.value - step ? step : step - length.value;
    }
    if (place == wanted)
        return;
    const int target = (outer * wanted + place) * inner.value + column;
    STORE(OUT_TYPE, values, values_at + target, own);
    STORE(INDEX_TYPE, indices, indices_at + target, position);
}
