#include "layers/adapter.hpp"

#include <algorithm>
#include <cctype>

namespace ocl4dnn {
namespace {

template <class Value>
std::vector<Value> listOf(const cv::dnn::LayerParams& params, const char* key) {
    std::vector<Value> values;
    if (const cv::dnn::DictValue* list = params.ptr(key))
        for (int i = 0; i < list->size(); ++i)
            values.push_back(list->get<Value>(i));
    return values;
}

} // namespace

const Tensor& LayerView::input(int index) const {
    if (index >= inputCount())
        reject(cv::format("the layer needs %d inputs, but has %d", index + 1, inputCount()));
    if (!inputs[index])
        throw Unsupported("the input must be in memory");
    return inputs[index];
}

const Tensor& LayerView::floatInput(int index) const {
    if (!isFloat(input(index).type))
        throw Unsupported(std::string("the kernel takes floats, not ") + nameOf(inputs[index].type));
    return inputs[index];
}

Expr LayerView::value(int index) const {
    return index < inputCount() && !inputs[index] ? upstream : Expr(input(index));
}

Tensor LayerView::blob(int index) const {
    const int position = index < 0 ? index + blobCount() : index;
    if (position < 0 || position >= blobCount())
        reject(cv::format("the layer needs blob %d, but has %d blobs", index, blobCount()));
    return Tensor::constant(layer.blobs[position]);
}

Tensor LayerView::operand(int index) const {
    if (blobCount() > 0)
        return index <= blobCount() ? blob(index - 1) : Tensor();
    return index < inputCount() ? floatInput(index) : Tensor();
}

Epilogue LayerView::epilogue(Expr own, int channelAxis) const {
    Epilogue result(downstream ? downstream(std::move(own)) : std::move(own), output(), channelAxis);
    if (branch)
        branch(result);
    return result;
}

int LayerView::axis(int given) const {
    const int rank = inputs.at(0).rank();
    if (given < -rank || given >= rank)
        reject(cv::format("axis %d is outside an input of rank %d", given, rank));
    return given < 0 ? given + rank : given;
}

std::string LayerView::word(const char* key, const char* fallback) const {
    std::string text = params.get<cv::String>(key, fallback);
    std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
}

std::vector<int> LayerView::integers(const char* key) const {
    return listOf<int>(params, key);
}

std::vector<float> LayerView::reals(const char* key) const {
    return listOf<float>(params, key);
}

Tensor alongAxis(const Tensor& values, const Tensor& like, int axis) {
    if (values.count() == 1)
        return values.reshaped({1});
    if (axis >= like.rank())
        reject(cv::format("%d values need axis %d, but the input has rank %d", values.count(), axis, like.rank()));
    requireEqual("the number of per-channel values", values.count(), "the number of channels", like.shape[axis]);
    Shape shape(like.rank() - axis, 1);
    shape[0] = values.count();
    return values.reshaped(shape);
}

} // namespace ocl4dnn
