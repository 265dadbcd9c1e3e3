#pragma once

#include "layers/graph.hpp"

namespace ocl4dnn {

/// Gives every layer of the graph a chain, as long as can safely run in one kernel, and returns the chains.
std::vector<std::shared_ptr<Chain>> fuse(const Graph& graph);

} // namespace ocl4dnn
