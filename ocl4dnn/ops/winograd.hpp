#pragma once

#include "ocl4dnn/ops/convolution.hpp"
#include "ocl4dnn/ops/product.hpp"

namespace ocl4dnn {

/// Plans a 3x3 convolution with Winograd's algorithm, if it applies and the plan chooses it over `direct`.
bool tryWinograd(Plan& plan, const Convolution& convolution, const Product& direct, const Epilogue& epilogue);

} // namespace ocl4dnn
