// A model as OpenCV 5's importer made it, before OpenCV fused anything. Tensors have the numbers of OpenCV's Args.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn {

struct Step;

struct Body {
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::vector<Step> steps;
};

struct Step {
    /// Its place in Model::steps.
    int number = 0;
    /// Its layer is null until it is needed, since the net's own is fused with others. A foreign layer is the net's.
    std::shared_ptr<LayerFacts> facts;
    /// Null for a foreign layer.
    const Adapter* adapter = nullptr;
    /// Zero for one that is left out.
    std::vector<int> inputs;
    std::vector<int> outputs;
    /// Of If, Loop and Scan.
    std::vector<Body> bodies;
};

struct Model {
    Body main;
    /// Each step before those of its bodies.
    std::vector<const Step*> steps;
    std::map<int, cv::Mat> constants;
    /// For each tensor, the number of the last step that reads it.
    std::vector<int> lastReaders;
    /// Why it cannot run right, if that is known.
    std::string refusal;
    /// Why only OpenCV can run it, if that is so.
    std::string obstacle;
};

} // namespace ocl4dnn
