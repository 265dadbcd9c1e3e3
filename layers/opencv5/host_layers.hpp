#pragma once

#include "layers/opencv5/model.hpp"
#include "layers/opencv5/value.hpp"

namespace ocl4dnn {

/// OpenCV's code for single steps. Its layers look their inputs up in a net, so they are given a private one.
class HostLayers {
public:
    /// The outputs' shapes and types. None if those depend on values that are not known.
    std::vector<Operand> infer(const Step& step, const std::vector<Operand>& inputs);
    /// The outputs' types, each with this shape.
    std::vector<Operand> withTypes(const Step& step, const std::vector<Operand>& inputs, const cv::MatShape& shape);
    /// Lets the layer set its public fields. Call it after infer().
    static void setUp(const Step& step, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs);
    /// Every input needs its values, unless the layer reads only shapes.
    std::vector<cv::Mat> run(const Step& step, const std::vector<Operand>& inputs);

private:
    /// Inputs of at least this origin count as constants.
    cv::dnn::Layer& bind(const Step& step, const std::vector<Operand>& inputs, Operand::Origin constants);

    cv::dnn::Net net_;
};

} // namespace ocl4dnn
