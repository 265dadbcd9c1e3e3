#pragma once

#include "test/support/nets.hpp"

namespace ocl4dnn::test {

/// A layer with parameters that OpenCV's importers emit and that its CPU code gets right.
struct LayerCase {
    LayerSpec layer;
    std::vector<Shape> inputs;
    /// How many of its outputs are read.
    int outputs = 1;
    double least = -1;
    double most = 1;
    /// Inputs from this one on hold indices below `indexLimit`.
    int firstIndexInput = INT_MAX;
    int indexLimit = 0;

    /// The layer is number 1. An Identity reads each of its outputs.
    NetSpec net() const;
    std::vector<int> outputLayers() const;
};

/// The cases of all float layers but the plain activations, for the types that this OpenCV has.
std::vector<LayerCase> layerCatalogue();

} // namespace ocl4dnn::test
