#pragma once

#include "ocl4dnn/ops/epilogue.hpp"
#include "ocl4dnn/ops/window.hpp"

namespace ocl4dnn {

/// The one problem behind matrix products and convolutions: a matrix product is a window of one pixel.
struct Product {
    /// [batch][batch][row][channel][tap]
    Tensor left;
    /// [batch][batch][image][channel][depth][height][width]
    Tensor right;
    /// [batch][batch][image][row][pixel], with contiguous pixels. The epilogue's addend has this shape too.
    Tensor out;
    Window window;
    Window::Triple outSize{1, 1, 1};
    /// The value of the padding: an int8 input's zero point.
    int fill = 0;
    /// Whether the epilogue's channel is the pixel. Otherwise it counts rows through the inner batch.
    bool channelIsColumn = false;

    int batches() const { return out.shape[0] * out.shape[1]; }
    int rows() const { return out.shape[3]; }
    int columns() const { return out.shape[2] * out.shape[4]; }
    int channels() const { return left.shape[3]; }
    int depth() const { return channels() * window.taps(); }
    /// Whether every output pixel reads just the input pixel at its own position.
    bool isPointwise() const;
};

void planProduct(Plan& plan, const Product& product, const Epilogue& epilogue);

/// The type to keep weights in, beside activations of the given type.
inline Type weightType(const Tensor& weights, Type activations) {
    return weights.isConstant() && activations == Type::F16 ? Type::F16 : weights.type;
}

} // namespace ocl4dnn
