#include "ocl4dnn/runtime/tensor.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <utility>

namespace ocl4dnn {
namespace {

struct TypeFacts {
    int size;
    int depth;
    const char* name;
};
constexpr TypeFacts typeFacts[] = {
    {4, CV_32F, "f32"}, {2, CV_16F, "f16"},      {4, CV_32S, "i32"},        {1, CV_8U, "u8"},   {1, CV_8S, "i8"},
#if CV_VERSION_MAJOR >= 5
    {1, CV_Bool, "b8"}, {8, CV_64S, "i64"},      {2, CV_16S, "i16"},        {2, CV_16U, "u16"}, {4, CV_32U, "u32"},
    {8, CV_64U, "u64"}, {1, CV_8F_E4M3FN, "u8"}, {1, CV_8F_E4M3FNUZ, "u8"},
#endif
};

} // namespace

int sizeOf(Type type) {
    return typeFacts[static_cast<size_t>(type)].size;
}

int depthOf(Type type) {
    return typeFacts[static_cast<size_t>(type)].depth;
}

const char* nameOf(Type type) {
    return typeFacts[static_cast<size_t>(type)].name;
}

Type typeOfDepth(int depth) {
    for (size_t i = 0; i < std::size(typeFacts); ++i)
        if (typeFacts[i].depth == depth)
            return static_cast<Type>(i);
    throw Unsupported("no kernel stores " + cv::typeToString(depth));
}

int elementCount(const Shape& shape, int firstAxis, int endAxis) {
    int64_t count = 1;
    for (int axis = firstAxis; axis < endAxis; ++axis) {
        count *= shape[axis];
        if (count > maxElements)
            reject("a tensor of shape " + toString(shape) + " is past the index limit of " +
                   std::to_string(maxElements) + " elements");
    }
    return static_cast<int>(count);
}

int elementCount(const Shape& shape) {
    return elementCount(shape, 0, static_cast<int>(shape.size()));
}

std::string toString(const Shape& shape) {
    std::string text;
    for (const int size : shape)
        text += (text.empty() ? "" : ",") + std::to_string(size);
    return "[" + text + "]";
}

Shape denseStrides(const Shape& shape) {
    Shape strides(shape.size());
    const int rank = static_cast<int>(shape.size());
    for (int axis = 0; axis < rank; ++axis)
        strides[axis] = elementCount(shape, axis + 1, rank);
    return strides;
}

Tensor Tensor::slot(int index, const Shape& shape, Type type, int offset) {
    if (int64_t{offset} + elementCount(shape) > maxElements)
        reject("a view ends past the index limit of " + std::to_string(maxElements) + " elements");
    auto storage = std::make_shared<Storage>();
    storage->index = index;
    return {storage, type, shape, denseStrides(shape), offset};
}

Tensor Tensor::constant(const cv::Mat& values) {
    if (values.empty())
        reject("a weight blob is empty");
    Tensor tensor = slot(0, shapeOf(values), typeOfDepth(values.type()));
    tensor.storage->kind = Storage::Kind::Constant;
    tensor.storage->host = values.isContinuous() ? values : values.clone();
    tensor.storage->bytes = values.total() * values.elemSize();
    return tensor;
}

bool Tensor::isConstant() const {
    return storage->kind == Storage::Kind::Constant || storage->kind == Storage::Kind::Derived;
}

bool Tensor::isDense() const {
    for (int axis = 0; axis < rank(); ++axis)
        if (shape[axis] != 1 && strides[axis] != elementCount(shape, axis + 1, rank()))
            return false;
    return true;
}

std::vector<int> Tensor::memoryOrder() const {
    // An axis of one element has no stride of its own, and stays behind the axis before it.
    Shape widths(shape.size());
    for (int axis = 0; axis < rank(); ++axis)
        widths[axis] = shape[axis] != 1 ? std::abs(strides[axis]) : axis > 0 ? widths[axis - 1] : INT_MAX;
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return std::pair(widths[b], a) < std::pair(widths[a], b); });
    return order;
}

bool Tensor::operator==(const Tensor& other) const {
    if (storage != other.storage || offset != other.offset || shape != other.shape)
        return false;
    for (int axis = 0; axis < rank(); ++axis)
        if (shape[axis] != 1 && strides[axis] != other.strides[axis])
            return false;
    return true;
}

bool Tensor::hasAlignedRows(int elements) const {
    for (int axis = 0; axis + 1 < rank(); ++axis)
        if (shape[axis] != 1 && strides[axis] % elements != 0)
            return false;
    return stride(-1) == 1 && size(-1) % elements == 0 && offset % elements == 0;
}

std::optional<Tensor> Tensor::tryReshape(const Shape& newShape) const {
    if (elementCount(newShape) != count())
        reject("shape " + toString(shape) + " does not hold as many elements as " + toString(newShape));
    Tensor result{storage, type, newShape, Shape(newShape.size(), 0), offset};
    // From the innermost axis out, new axes are cut from runs of old axes that are evenly spaced in memory.
    int oldAxis = rank();
    int64_t runLength = 1;
    int64_t runStride = 1;
    for (int axis = result.rank() - 1; axis >= 0; --axis) {
        while (runLength % newShape[axis] != 0) {
            if (shape[--oldAxis] == 1)
                continue;
            if (runLength == 1)
                runStride = strides[oldAxis];
            else if (strides[oldAxis] != runStride * runLength)
                return std::nullopt;
            runLength *= shape[oldAxis];
        }
        result.strides[axis] = static_cast<int>(runStride);
        runStride *= newShape[axis];
        runLength /= newShape[axis];
    }
    return result;
}

Tensor Tensor::reshaped(const Shape& newShape) const {
    const auto result = tryReshape(newShape);
    if (!result)
        throw Unsupported("a strided view of " + toString(shape) + " cannot be read as " + toString(newShape));
    return *result;
}

Tensor Tensor::permuted(const std::vector<int>& order) const {
    std::vector<int> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::is_permutation(axes.begin(), axes.end(), order.begin(), order.end()))
        reject("order " + toString(order) + " is no permutation of the axes of " + toString(shape));
    Tensor result = *this;
    for (int axis = 0; axis < rank(); ++axis) {
        result.shape[axis] = shape[order[axis]];
        result.strides[axis] = strides[order[axis]];
    }
    return result;
}

Tensor Tensor::transposed() const {
    Tensor result = *this;
    std::swap(result.shape[rank() - 1], result.shape[rank() - 2]);
    std::swap(result.strides[rank() - 1], result.strides[rank() - 2]);
    return result;
}

Tensor Tensor::sliced(int axis, int start, int length, int step) const {
    if (axis < 0 || axis >= rank())
        reject(cv::format("shape %s has no axis %d", toString(shape).c_str(), axis));
    const int64_t last = start + int64_t{length - 1} * step;
    if (length < 1 || std::min<int64_t>(start, last) < 0 || std::max<int64_t>(start, last) >= shape[axis])
        reject(cv::format("%d elements from index %d in steps of %d do not fit axis %d of %s", length, start, step,
                          axis, toString(shape).c_str()));
    Tensor result = *this;
    result.offset += start * strides[axis];
    result.shape[axis] = length;
    if (length > 1)
        result.strides[axis] *= step;
    return result;
}

Tensor Tensor::at(int axis, int index) const {
    Tensor result = sliced(axis, index, 1);
    result.shape.erase(result.shape.begin() + axis);
    result.strides.erase(result.strides.begin() + axis);
    return result;
}

Tensor Tensor::withoutRepeats(int leadingAxes) const {
    Tensor view = *this;
    for (int axis = 0; axis < leadingAxes; ++axis)
        if (strides[axis] == 0)
            view.shape[axis] = 1;
    return view;
}

Tensor Tensor::broadcast(const Shape& newShape) const {
    Tensor result{storage, type, newShape, Shape(newShape.size(), 0), offset};
    for (int axis = 0; axis < rank(); ++axis) {
        const int newAxis = axis + result.rank() - rank();
        if (shape[axis] == 1)
            continue;
        if (newAxis < 0 || shape[axis] != newShape[newAxis])
            reject("shape " + toString(shape) + " cannot be broadcast to " + toString(newShape));
        result.strides[newAxis] = strides[axis];
    }
    return result;
}

std::optional<Tensor> Tensor::within(const Tensor& whole) const {
    /// Neighbouring axes of `whole` that are evenly spaced in memory.
    struct Run {
        int64_t unit;
        int64_t size;
        int64_t stride;
        int64_t lowest = 0;
        int64_t highest = 0;
    };
    std::vector<Run> runs;
    int64_t unit = 1;
    for (int axis = whole.rank() - 1; axis >= 0; unit *= whole.shape[axis--]) {
        if (!runs.empty() && whole.strides[axis] == runs.back().stride * runs.back().size)
            runs.back().size *= whole.shape[axis];
        else if (whole.shape[axis] != 1)
            runs.push_back({unit, whole.shape[axis], whole.strides[axis]});
    }
    Tensor result{whole.storage, whole.type, shape, Shape(shape.size(), 0), whole.offset};
    for (Run& run : runs) {
        run.lowest = run.highest = offset / run.unit % run.size;
        result.offset += static_cast<int>(run.lowest * run.stride);
    }
    for (int axis = 0; axis < rank(); ++axis) {
        if (shape[axis] == 1 || strides[axis] == 0)
            continue;
        const auto run =
            std::find_if(runs.rbegin(), runs.rend(), [&](const Run& r) { return r.unit <= std::abs(strides[axis]); });
        const int64_t step = strides[axis] / run->unit;
        (step < 0 ? run->lowest : run->highest) += step * (shape[axis] - 1);
        if (strides[axis] % run->unit != 0 || run->lowest < 0 || run->highest >= run->size)
            return std::nullopt;
        result.strides[axis] = static_cast<int>(step * run->stride);
    }
    return result;
}

std::vector<double> Tensor::hostValues() const {
    CV_Assert(storage->kind == Storage::Kind::Constant);
    cv::Mat all;
    storage->host.convertTo(all, CV_64F);
    std::vector<double> values(count());
    Shape index(shape.size(), 0);
    int position = offset;
    for (double& value : values) {
        value = all.ptr<double>()[position];
        for (int axis = rank() - 1; axis >= 0; --axis) {
            position += strides[axis];
            if (++index[axis] < shape[axis])
                break;
            position -= std::exchange(index[axis], 0) * strides[axis];
        }
    }
    return values;
}

void requireSameKind(const Tensor& in, const Tensor& out) {
    if (!isFloat(in.type) || !isFloat(out.type))
        commonType(in, out);
}

Type commonType(const Tensor& in, const Tensor& out) {
    if (in.type != out.type || isWideInteger(in.type))
        throw Unsupported(cv::format("no kernel of this layer turns %s into %s", nameOf(in.type), nameOf(out.type)));
    return in.type;
}

} // namespace ocl4dnn
