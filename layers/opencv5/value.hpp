#pragma once

#include "layers/compat.hpp"
#include "ocl4dnn/runtime/locked_memory.hpp"

namespace ocl4dnn {

/// What is known of one of the model's tensors when a stage is compiled.
struct Operand {
    enum class Origin {
        Run,    ///< its values are known only then
        Shapes, ///< they follow from what the stage has assumed
        Model,  ///< they never change
    };

    cv::MatShape shape;
    int type = CV_8U;
    Origin origin = Origin::Run;
    /// Unless the origin is a run.
    cv::Mat values;
    /// As the graph reads it, once it does.
    Tensor tensor;

    static Operand known(const cv::Mat& values, Origin origin) {
        return {values.shape(), values.type(), origin, values, {}};
    }
    bool isEmpty() const { return shape.total() == 0; }
    /// A scalar gets one axis.
    Shape kernelShape() const { return shape.dims > 0 ? Shape(shape.begin(), shape.end()) : Shape{1}; }
};

/// Keeps a large input or output of the net locked. OpenCV uses the same memory for those in each forward.
class SteadyMemory {
public:
    /// Returns whether it is locked.
    bool use(const cv::Mat& array);

private:
    cv::Mat held_;
    std::optional<LockedMemory> lock_;
};

/// One of the model's tensors between stages, on the host, on the device or on both.
class Value : public Operand {
public:
    void set(const cv::Mat& array, Origin from = Origin::Run);
    /// Returns the buffer that kernels are about to fill.
    cl_mem produce(const cv::MatShape& newShape, int newType);

    const cv::Mat& onHost();
    /// With `isLasting`, the upload may go on until the queue is next waited for.
    cl_mem onDevice(bool isLasting);
    /// Keeps the array's memory where that is large enough.
    void copyTo(cv::Mat& array);

private:
    size_t bytes() const { return shape.total() * CV_ELEM_SIZE(type); }
    cl_mem buffer();

    cv::UMat device_;
    bool isOnHost_ = true;
    bool isOnDevice_ = false;
    SteadyMemory steady_;
};

} // namespace ocl4dnn
