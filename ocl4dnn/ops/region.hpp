#pragma once

#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// Darknet's box decoding, without the suppression.
struct Region {
    /// [image][row][column][anchor * (5 + class)]
    Tensor in;
    /// A width and a height per anchor.
    Tensor anchors;
    Tensor out;
    int classes = 0;
    /// What the anchors are measured against.
    cv::Size imageSize;
    /// Smaller class scores become zero.
    float threshold = 0;
    /// With a smaller objectness, all class scores become zero.
    float leastObjectness = 0;
    float centreScale = 1;
    bool softmax = false;
    /// Whether the input has been through a sigmoid already.
    bool activated = false;
};

void planRegion(Plan& plan, const Region& region);

} // namespace ocl4dnn
