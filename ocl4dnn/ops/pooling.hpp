#pragma once

#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

struct Pooling {
    enum class Kind { Max, Average, Sum };
    Kind kind = Kind::Max;
    Tensor in;
    Tensor out;
    /// Optional: where in its plane each maximum was.
    Tensor indices;
    Window window;
    Window::Triple padEnd{0, 0, 0};
    bool countsPadding = false;
    /// Int8 averages and sums: out = outZeroPoint + multiplier * pooled(in - inZeroPoint).
    int inZeroPoint = 0;
    int outZeroPoint = 0;
    float multiplier = 1;

    /// Whether it gives one value for each plane, and no index.
    bool isGlobal() const;
};

void planPooling(Plan& plan, const Pooling& pooling);

/// The inverse of 2-D max pooling with `window`. Positions that no index names are zero.
void planUnpooling(Plan& plan, const Tensor& in, const Tensor& indices, const Tensor& out, const Window& window);

} // namespace ocl4dnn
