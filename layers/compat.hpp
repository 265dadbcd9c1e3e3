// Every difference between the supported OpenCV releases.
#pragma once

#include "ocl4dnn/runtime/tensor.hpp"

#include <opencv2/dnn.hpp>
#include <opencv2/dnn/all_layers.hpp>

#define OCL4DNN_OPENCV_5 (CV_VERSION_MAJOR >= 5)
/// Since this release of OpenCV 4.
#define OCL4DNN_OPENCV_SINCE(minor) (OCL4DNN_OPENCV_5 || CV_VERSION_MINOR >= (minor))

// Stand-ins for the classes that older releases lack. Those releases never register their types.
namespace cv::dnn {
#if OCL4DNN_OPENCV_5
using cv::MatShape;
#endif
#if !OCL4DNN_OPENCV_SINCE(7)
using GatherLayer = Layer;
using NaryEltwiseLayer = Layer;
using ScatterLayer = Layer;
using ScatterNDLayer = Layer;
using TileLayer = Layer;
#endif
#if !OCL4DNN_OPENCV_SINCE(8)
using GeluApproximationLayer = Layer;
using GeluLayer = Layer;
using LayerNormLayer = Layer;
#endif
#if !OCL4DNN_OPENCV_SINCE(9)
using AttentionLayer = Layer;
using EinsumLayer = Layer;
using ExpandLayer = Layer;
using GatherElementsLayer = Layer;
using GemmLayer = Layer;
using InstanceNormLayer = Layer;
using MatMulLayer = Layer;
#endif
#if !OCL4DNN_OPENCV_SINCE(10)
using GroupNormLayer = Layer;
#endif
#if !OCL4DNN_OPENCV_SINCE(11)
using DepthToSpaceLayer = Layer;
using SpaceToDepthLayer = Layer;
using TopKLayer = Layer;
#endif
#if !OCL4DNN_OPENCV_SINCE(14) || OCL4DNN_OPENCV_5
using DequantizeDynamicLayer = Layer;
using QuantizeDynamicLayer = Layer;
#endif
} // namespace cv::dnn

namespace ocl4dnn {

/// Before 4.10, Net keeps halves in CV_16S blobs.
inline int realDepth(int blobDepth) {
    return blobDepth == CV_16S ? CV_16F : blobDepth;
}

/// The default changed from the channels to the last axis. The layer's scratch shape tells which it uses.
inline int defaultSoftmaxAxis() {
    std::vector<cv::dnn::MatShape> outputs;
    std::vector<cv::dnn::MatShape> internals;
    cv::dnn::SoftmaxLayer::create({})->getMemoryShapes({cv::dnn::MatShape({2, 2, 2})}, 1, outputs, internals);
    return !internals.empty() && internals[0][1] == 1 ? 1 : -1;
}

/// Before 4.8, the importer moves the reduced axes to the end and lists their sizes under this key.
constexpr const char* trailingReducedSizes = "deleted_dims";

/// Before 4.8, an int8 softmax has only its table of exp(scale * (x - 127)).
inline float softmaxInputScale(const cv::dnn::LayerParams& params, const std::vector<cv::Mat>& blobs) {
    if (params.has("input_scale") || blobs.empty())
        return params.get<float>("input_scale");
    const auto* table = blobs[0].ptr<float>();
    int steps = 255;
    while (steps > 1 && !(table[255 - steps] > 1e-30F))
        --steps;
    return std::log(table[255] / table[255 - steps]) / static_cast<float>(steps);
}

#if !OCL4DNN_OPENCV_5
/// Passes on the back-end calls whose signatures depend on the release.
template <class Base>
class ReleaseSpecificCalls : public Base {
public:
    using Wrappers = std::vector<cv::Ptr<cv::dnn::BackendWrapper>>;
    using BackendNode = cv::Ptr<cv::dnn::BackendNode>;

#if OCL4DNN_OPENCV_SINCE(8)
    BackendNode initVkCom(const Wrappers& inputs, Wrappers& outputs) override {
        return delegate().initVkCom(inputs, outputs);
    }
    BackendNode initCann(const Wrappers& inputs, const Wrappers& outputs,
                         const std::vector<BackendNode>& nodes) override {
        return delegate().initCann(inputs, outputs, nodes);
    }
#else
    BackendNode initVkCom(const Wrappers& inputs) override {
        return delegate().initVkCom(inputs);
    }
#if OCL4DNN_OPENCV_SINCE(7)
    BackendNode initCann(const Wrappers& inputs, const int index, const std::vector<BackendNode>& nodes) override {
        return delegate().initCann(inputs, index, nodes);
    }
#endif
#endif

    virtual cv::dnn::Layer& delegate() const = 0;
};
#endif

} // namespace ocl4dnn
