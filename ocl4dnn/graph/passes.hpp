// The passes, one to a file of passes/. Each keeps what the graph delivers. Operators take any views, with a copy
// where they must, so no pass is needed for a right result.
#pragma once

#include "ocl4dnn/graph/graph.hpp"

namespace ocl4dnn {

/// Drops what no slot depends on.
void removeDeadNodes(Graph& graph);
/// Lets the readers of a copy read its source, wherever strides can express that.
void forwardViews(Graph& graph);
/// Lets int8 steps that are turned into uint8 ones and back stay as they are.
void skipUnsignedSteps(Graph& graph);
/// Turns a large norm over the pixels of channels into its statistics and a formula, which take any layout.
void splitGroupNorms(Graph& graph);
/// Marks what depends only on constants, and turns single constants into numbers.
void foldConstants(Graph& graph);
/// Gives int8 to the products, poolings and joins that stand between a Dequantize and a Quantize.
void keepQuantized(Graph& graph);
/// Substitutes a formula into the only formula that reads it.
void mergeFormulas(Graph& graph);
/// Moves a formula of a product's result into that product.
void fuseEpilogues(Graph& graph);
/// Makes one product of the small ones that multiply the same value by constants, such as queries, keys and values.
void joinSiblingProducts(Graph& graph);
/// Makes one node of a product, a softmax over its rows, and the product that they weight.
void fuseAttention(Graph& graph);
/// Moves a sum into the norm that reads it.
void fuseNormSums(Graph& graph);
/// Moves a formula into the only product that reads it.
void fusePrologues(Graph& graph);
/// Lets the producer of a copy's source write to its target: into a Concat, for example, or to a slot.
void writeInPlace(Graph& graph);
/// Stores as halves what products would round to halves anyway.
void storeHalves(Graph& graph);
/// Chooses each value's innermost axis. Only the passes below can follow, as views are no longer row-major afterwards.
void chooseLayouts(Graph& graph);
/// Makes one node of a global average and the two small products that follow it.
void fuseExcitations(Graph& graph);
/// Moves a depthwise convolution, and the excitation of its result, into the convolution before it, where that pays.
void fuseDepthwise(Graph& graph, const std::function<bool(const DepthwiseChain&)>& pays);

/// All of them in order, each with the removal of what it has made dead. Returns the settings to plan the graph with.
Settings optimize(Graph& graph, const Device& device, const Settings& settings);

} // namespace ocl4dnn
