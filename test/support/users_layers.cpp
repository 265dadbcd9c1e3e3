#include "test/support/users_layers.hpp"

namespace ocl4dnn::test {
namespace {

using cv::InputArrayOfArrays;
using cv::OutputArrayOfArrays;
using cv::dnn::MatShape;

template <class Array>
std::vector<Array>& blobsOf(InputArrayOfArrays arrays) {
    return *static_cast<std::vector<Array>*>(arrays.getObj());
}

class UsersLayer : public cv::dnn::Layer {
public:
    using Layer::Layer;

    bool getMemoryShapes(const std::vector<MatShape>& inputs, int /*required*/, std::vector<MatShape>& outputs,
                         std::vector<MatShape>& /*internals*/) const override {
        outputs.assign(1, inputs[0]);
        return type == "ForeignInPlace" || type == "ForeignIdle" || type == "ForeignOnDeviceInPlace";
    }
};

class HostLayer : public UsersLayer {
public:
    using UsersLayer::UsersLayer;

    void forward(InputArrayOfArrays inputArrays, OutputArrayOfArrays outputArrays,
                 OutputArrayOfArrays internals) override {
        if (inputArrays.depth() != CV_32F)
            return forward_fallback(inputArrays, outputArrays, internals);
        std::vector<cv::Mat> inputs;
        std::vector<cv::Mat> outputs;
        inputArrays.getMatVector(inputs);
        outputArrays.getMatVector(outputs);
        // As a layer may that Net has put in place, it reads its output.
        (outputs[0].data == inputs[0].data ? outputs : inputs)[0].convertTo(outputs[0], CV_32F, -0.5, 1);
    }
};

class IdleLayer : public UsersLayer {
public:
    using UsersLayer::UsersLayer;

    void forward(InputArrayOfArrays inputs, OutputArrayOfArrays outputs, OutputArrayOfArrays /*internals*/) override {
        if (!inputs.isUMatVector())
            return inputs.getMat(0).copyTo(outputs.getMatRef(0));
        const cv::UMat& input = blobsOf<cv::UMat>(inputs)[0];
        if (cv::UMat& output = outputs.getUMatRef(0); input.u != output.u || input.offset != output.offset)
            input.copyTo(output);
    }
};

class DeviceLayer : public UsersLayer {
public:
    using UsersLayer::UsersLayer;

    void forward(InputArrayOfArrays inputs, OutputArrayOfArrays outputs, OutputArrayOfArrays internals) override {
        if (inputs.depth() != CV_32F)
            return forward_fallback(inputs, outputs, internals);
        if (!inputs.isUMatVector())
            return inputs.getMat(0).convertTo(outputs.getMatRef(0), CV_32F, -0.5, 1);
        // OpenCV has kernels only for two dimensions.
        const std::array row{1, static_cast<int>(inputs.total(0))};
        cv::UMat output = outputs.getUMatRef(0).reshape(1, 2, row.data());
        blobsOf<cv::UMat>(inputs)[0].reshape(1, 2, row.data()).convertTo(output, CV_32F, -0.5, 1);
    }
};

/// Hands its arrays to a built-in layer, which is the plugin's.
class DelegatingLayer : public UsersLayer {
public:
    explicit DelegatingLayer(const cv::dnn::LayerParams& params) : UsersLayer(params) {
        cv::dnn::LayerParams power;
        power.type = "Power";
        power.set("scale", -0.5);
        power.set("shift", 1.0);
        inner_ = cv::dnn::LayerFactory::createLayerInstance(power.type, power);
    }

    void forward(InputArrayOfArrays inputs, OutputArrayOfArrays outputs, OutputArrayOfArrays internals) override {
        inner_->preferableTarget = preferableTarget;
        if (type == "ForeignRefinalizing") {
            std::vector<cv::Mat> inputViews;
            std::vector<cv::Mat> outputViews;
            inputs.getMatVector(inputViews);
            outputs.getMatVector(outputViews);
            inner_->finalize(cv::_InputArray(inputViews), cv::_OutputArray(outputViews));
        }
        inner_->forward(inputs, outputs, internals);
    }

private:
    cv::Ptr<cv::dnn::Layer> inner_;
};

template <class Layer>
cv::Ptr<cv::dnn::Layer> create(cv::dnn::LayerParams& params) {
    return cv::makePtr<Layer>(params);
}

const std::map<std::string, cv::dnn::LayerFactory::Constructor> constructors{
    {"Foreign", create<HostLayer>},
    {"ForeignInPlace", create<HostLayer>},
    {"ForeignIdle", create<IdleLayer>},
    {"ForeignOnDevice", create<DeviceLayer>},
    {"ForeignOnDeviceInPlace", create<DeviceLayer>},
    {"ForeignDelegating", create<DelegatingLayer>},
    {"ForeignRefinalizing", create<DelegatingLayer>},
};

} // namespace

std::vector<std::string> usersLayerTypes() {
    std::vector<std::string> types;
    types.reserve(constructors.size());
    for (const auto& [type, constructor] : constructors)
        types.push_back(type);
    return types;
}

void registerUsersLayers() {
    for (const auto& [type, constructor] : constructors)
        cv::dnn::LayerFactory::registerLayer(type, constructor);
}

cv::Ptr<cv::dnn::Layer> createForeignLayer(cv::dnn::LayerParams& params) {
    return create<HostLayer>(params);
}

} // namespace ocl4dnn::test
