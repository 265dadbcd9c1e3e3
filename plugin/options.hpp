#pragma once

namespace ocl4dnn {

/// Applies the OCL4DNN_* variables, before the first use of any option. Throws for an unknown value.
void readEnvironmentOnce();

} // namespace ocl4dnn
