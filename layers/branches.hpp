// A branch is a chain of formulas that reads nothing but a product's result, such as x * sigmoid(x).
//
// It cannot join the product's chain, since Net never says who else reads a result with several readers. So the
// product's kernel stores both, the branch's value into memory of the plugin's own.
#pragma once

#include "layers/graph.hpp"

namespace ocl4dnn {

void attachBranches(const Graph& graph);

} // namespace ocl4dnn
