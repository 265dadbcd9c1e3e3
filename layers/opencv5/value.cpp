#include "layers/opencv5/value.hpp"

#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

bool SteadyMemory::use(const cv::Mat& array) {
    const size_t bytes = array.total() * array.elemSize();
    if (!lock_ || held_.data != array.data || !lock_->covers(bytes)) {
        lock_.reset();
        held_ = LockedMemory::pays(bytes) ? array : cv::Mat();
        if (!held_.empty())
            lock_.emplace(array.data, bytes);
    }
    return lock_.has_value();
}

void Value::set(const cv::Mat& array, Origin from) {
    static_cast<Operand&>(*this) = known(array.isContinuous() || array.empty() ? array : array.clone(), from);
    isOnHost_ = true;
    isOnDevice_ = false;
}

cl_mem Value::buffer() {
    if (device_.empty() || device_.u->size < bytes()) {
        device_.release();
        device_ = allocateOnDevice(bytes());
    }
    return static_cast<cl_mem>(device_.u->handle);
}

cl_mem Value::produce(const cv::MatShape& newShape, int newType) {
    static_cast<Operand&>(*this) = {newShape, newType};
    isOnHost_ = false;
    isOnDevice_ = true;
    return buffer();
}

const cv::Mat& Value::onHost() {
    if (!isOnHost_) {
        if (values.empty())
            values.create(shape, type);
        checkOpenCL(
            clEnqueueReadBuffer(currentQueue(), buffer(), CL_TRUE, 0, bytes(), values.data, 0, nullptr, nullptr),
            "clEnqueueReadBuffer");
        isOnHost_ = true;
    }
    return values;
}

cl_mem Value::onDevice(bool isLasting) {
    if (!isOnDevice_) {
        const cl_bool blocks = isLasting && steady_.use(values) ? CL_FALSE : CL_TRUE;
        checkOpenCL(
            clEnqueueWriteBuffer(currentQueue(), buffer(), blocks, 0, bytes(), values.data, 0, nullptr, nullptr),
            "clEnqueueWriteBuffer");
        isOnDevice_ = true;
    }
    return buffer();
}

void Value::copyTo(cv::Mat& array) {
    array.fit(shape, type);
    if (isEmpty())
        return;
    if (isOnHost_)
        return values.copyTo(array);
    steady_.use(array);
    values = array;
    onHost();
}

} // namespace ocl4dnn
