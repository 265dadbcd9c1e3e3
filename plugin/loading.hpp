#pragma once

#include "plugin/onnx/losses.hpp"
#include "plugin/preload.hpp"

namespace ocl4dnn {

/// While it lives, the layers that the calling thread creates belong to this model.
class LoadingScope {
public:
    explicit LoadingScope(const ModelSource& source);
    LoadingScope(const LoadingScope&) = delete;
    LoadingScope& operator=(const LoadingScope&) = delete;
    ~LoadingScope();

    /// Null outside a scope.
    static const onnx::Losses* losses();

private:
    onnx::Losses losses_;
    const onnx::Losses* outer_;
};

} // namespace ocl4dnn
