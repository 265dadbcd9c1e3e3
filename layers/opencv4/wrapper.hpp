#pragma once

#include "layers/opencv4/layer_state.hpp"

namespace ocl4dnn {

/// The layer that the factory hands out. It derives from the same public class as OpenCV's own, because Net and
/// other layers cast to those and use their fields. OpenCV's layer answers everything but an OpenCL forward.
template <class Base>
class Wrapper : public ReleaseSpecificCalls<Base>, public Facade {
    using Shapes = std::vector<cv::dnn::MatShape>;
    using typename ReleaseSpecificCalls<Base>::BackendNode;
    using typename ReleaseSpecificCalls<Base>::Wrappers;

public:
    Wrapper(cv::Ptr<Base> original, const cv::dnn::LayerParams& params, const Adapter& adapter)
        : original_(std::move(original)), state_(std::make_shared<LayerState>(*this, params, adapter)) {
        pull();
    }

    cv::dnn::Layer& publicLayer() override { return *this; }
    cv::Ptr<cv::dnn::Layer> original() const override {
        push();
        return original_;
    }
    LayerState& state() const override { return *state_; }
    Base& delegate() const override {
        push();
        return *original_;
    }

    bool getMemoryShapes(const Shapes& inputs, int required, Shapes& outputs, Shapes& internals) const override {
        return state_->getMemoryShapes(inputs, required, outputs, internals);
    }
    void finalize(cv::InputArrayOfArrays inputs, cv::OutputArrayOfArrays outputs) override {
        state_->finalize(inputs, outputs);
        pull();
    }
    void forward(cv::InputArrayOfArrays inputs, cv::OutputArrayOfArrays outputs,
                 cv::OutputArrayOfArrays internals) override {
        state_->forward(inputs, outputs, internals);
    }
    bool tryFuse(cv::Ptr<cv::dnn::Layer>& next) override {
        push();
        return pulled(state_->tryFuse(next));
    }
    bool setActivation(const cv::Ptr<cv::dnn::ActivationLayer>& activation) override {
        push();
        return pulled(state_->setActivation(activation));
    }
    void unsetAttached() override {
        state_->reset();
        delegate().unsetAttached();
        pull();
    }
    bool updateMemoryShapes(const Shapes& inputs) override { return pulled(delegate().updateMemoryShapes(inputs)); }
    bool tryQuantize(const std::vector<std::vector<float>>& scales, const std::vector<std::vector<int>>& zeroPoints,
                     cv::dnn::LayerParams& params) override {
        return delegate().tryQuantize(scales, zeroPoints, params);
    }
    int64 getFLOPS(const Shapes& inputs, const Shapes& outputs) const override {
        return delegate().getFLOPS(inputs, outputs);
    }
    void getScaleShift(cv::Mat& scale, cv::Mat& shift) const override { delegate().getScaleShift(scale, shift); }
    void getScaleZeropoint(float& scale, int& zeroPoint) const override {
        delegate().getScaleZeropoint(scale, zeroPoint);
    }
    int inputNameToIndex(cv::String name) override { return original_->inputNameToIndex(name); }
    int outputNameToIndex(const cv::String& name) override { return original_->outputNameToIndex(name); }

    bool supportBackend(int backend) override {
        if (backend != cv::dnn::DNN_BACKEND_OPENCV)
            return delegate().supportBackend(backend);
        state_->isInANet = true;
        // Whatever OpenCV runs on the CPU, the plugin runs on an OpenCL target. Net asks before every forward,
        // so only this one field is brought up to date.
        original_->preferableTarget = state_->targetsOpenCL() ? cv::dnn::DNN_TARGET_CPU : this->preferableTarget;
        return original_->supportBackend(backend);
    }
    BackendNode initHalide(const Wrappers& inputs) override { return delegate().initHalide(inputs); }
    BackendNode initNgraph(const Wrappers& inputs, const std::vector<BackendNode>& nodes) override {
        return delegate().initNgraph(inputs, nodes);
    }
    BackendNode initWebnn(const Wrappers& inputs, const std::vector<BackendNode>& nodes) override {
        return delegate().initWebnn(inputs, nodes);
    }
    BackendNode initCUDA(void* context, const Wrappers& inputs, const Wrappers& outputs) override {
        return delegate().initCUDA(context, inputs, outputs);
    }
    BackendNode initTimVX(void* info, const Wrappers& inputs, const Wrappers& outputs, bool isLast) override {
        return delegate().initTimVX(info, inputs, outputs, isLast);
    }
    BackendNode tryAttach(const BackendNode& node) override { return delegate().tryAttach(node); }
    void applyHalideScheduler(BackendNode& node, const std::vector<cv::Mat*>& inputs,
                              const std::vector<cv::Mat>& outputs, int target) const override {
        delegate().applyHalideScheduler(node, inputs, outputs, target);
    }

protected:
    // Slicing on purpose: it copies exactly the public fields, whichever this release has.
    void push() const { *original_ = static_cast<const Base&>(*this); }
    void pull() { static_cast<Base&>(*this) = *original_; }
    bool pulled(bool result) {
        pull();
        return result;
    }

    cv::Ptr<Base> original_;
    std::shared_ptr<LayerState> state_;
};

/// Other people's layers may take an activation over and call it from their own threads.
template <class Base>
class ActivationWrapper : public Wrapper<Base> {
public:
    using Wrapper<Base>::Wrapper;

    void forwardSlice(const float* in, float* out, int length, size_t plane, int first, int end) const override {
        this->original_->forwardSlice(in, out, length, plane, first, end);
    }
    void forwardSlice(const int* in, const int* table, int* out, int length, size_t plane, int first,
                      int end) const override {
        this->original_->forwardSlice(in, table, out, length, plane, first, end);
    }
    void forwardSlice(const int8_t* in, const int8_t* table, int8_t* out, int length, size_t plane, int first,
                      int end) const override {
        this->original_->forwardSlice(in, table, out, length, plane, first, end);
    }
};

class LstmWrapper : public Wrapper<cv::dnn::LSTMLayer> {
public:
    using Wrapper::Wrapper;

    void setWeights(const cv::Mat& state, const cv::Mat& input, const cv::Mat& bias) override {
        delegate().setWeights(state, input, bias);
        pull();
    }
    void setOutShape(const cv::dnn::MatShape& tail) override { delegate().setOutShape(tail); }
    void setUseTimstampsDim(bool use) override {
        delegate().setUseTimstampsDim(use);
        state_->params.set("use_timestamp_dim", use);
        state_->forgetFacts();
    }
    void setProduceCellOutput(bool produce) override { delegate().setProduceCellOutput(produce); }
};

/// Wraps a layer as the first of the classes that it derives from.
template <class Base, class... Others>
cv::Ptr<cv::dnn::Layer> wrapAs(const cv::Ptr<cv::dnn::Layer>& original, const cv::dnn::LayerParams& params,
                               const Adapter& adapter) {
    using Plain = std::conditional_t<std::is_same_v<Base, cv::dnn::LSTMLayer>, LstmWrapper, Wrapper<Base>>;
    using Chosen =
        std::conditional_t<std::is_base_of_v<cv::dnn::ActivationLayer, Base>, ActivationWrapper<Base>, Plain>;
    if (const cv::Ptr<Base> typed = original.dynamicCast<Base>())
        return cv::Ptr<cv::dnn::Layer>(static_cast<cv::dnn::Layer*>(new Chosen(typed, params, adapter)));
    if constexpr (sizeof...(Others) > 0)
        return wrapAs<Others...>(original, params, adapter);
    else
        return original;
}

} // namespace ocl4dnn
