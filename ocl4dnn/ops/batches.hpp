#pragma once

#include "ocl4dnn/runtime/tensor.hpp"

#include <functional>

namespace ocl4dnn {

/// Kernels have two batch levels. This calls `action` with the stacks of matrices as [batch][batch][row][1][column],
/// more than once where their broadcasts need further levels. The first has all leading axes; empty ones stay empty.
void forEachBatch(std::vector<Tensor> stacks, const std::function<void(std::vector<Tensor>&)>& action);

} // namespace ocl4dnn
