// Copies a model in the moment between OpenCV 5's importer and its passes.
#pragma once

#include "layers/adapter.hpp"

namespace ocl4dnn {

/// Returns OpenCV's own layer. The first pass over its net then copies the model and gives the net a NetState.
cv::Ptr<cv::dnn::Layer> capture(const cv::Ptr<cv::dnn::Layer>& original, const cv::dnn::LayerParams& params,
                                const Adapter& adapter);

/// The classes matter only to OpenCV 4.
template <class... Classes>
constexpr auto wrapAs = capture;

/// For a layer that capture() has just returned. `recovered` holds parameters by the name of a layer's first output,
/// and must last until the model is loaded.
void noteFromFile(const cv::dnn::Layer& layer, const std::map<std::string, cv::dnn::Dict>& recovered,
                  const std::string& refusal);

} // namespace ocl4dnn
