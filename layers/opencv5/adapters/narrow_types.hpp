// ONNX's types of fewer bits than kernels compute in. OpenCV stores E4M3 as bytes, and the others in wider types.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn::adapters {

/// The tensor's numbers.
Expr decoded(const Tensor& tensor);

/// What `out` stores for a value that is cast to this TensorProto.DataType. Nothing for an ordinary type.
std::optional<Expr> narrowed(const Expr& value, int element, bool saturates, const Tensor& out);

} // namespace ocl4dnn::adapters
