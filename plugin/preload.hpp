// What the preload library and the plugin share.
#pragma once

#include <cstddef>

namespace ocl4dnn {

/// A file, or else bytes.
struct ModelSource {
    const char* path;
    const char* framework;
    const void* bytes;
    size_t size;
};

/// ocl4dnn_load_model(), which calls `load(context)` as ocl4dnn::readNet() calls OpenCV.
using LoadModel = void (*)(const ModelSource* source, void (*load)(void*), void* context);

} // namespace ocl4dnn
