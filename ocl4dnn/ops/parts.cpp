#include "ocl4dnn/ops/parts.hpp"

#include "ocl4dnn/ops/elementwise.hpp"
#include "ocl4dnn/ops/walk.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

constexpr size_t partsPerLaunch = 4;

/// A matrix whose rows start at `axis`, if the tensor is one with aligned rows.
std::optional<Tensor> asAlignedMatrix(const Tensor& tensor, int axis) {
    const auto matrix =
        tensor.tryReshape({elementCount(tensor.shape, 0, axis), elementCount(tensor.shape, axis, tensor.rank())});
    return matrix && matrix->hasAlignedRows(4) ? matrix : std::nullopt;
}

bool tryOneLaunch(Plan& plan, bool joins, const Tensor& whole, int axis, std::vector<Tensor> parts) {
    const auto matrix = asAlignedMatrix(whole, axis);
    const auto fits = [&](const Tensor& part) {
        Shape shape = whole.shape;
        shape[axis] = part.shape[axis];
        return part.shape == shape && part.type == whole.type && part.isDense() && asAlignedMatrix(part, axis);
    };
    if (parts.size() < 2 || !matrix || !std::all_of(parts.begin(), parts.end(), fits))
        return false;
    parts.resize(partsPerLaunch);
    PartsParams params{whole.count() / 4, divisor(matrix->shape[1] / 4), matrix->strides[0], {}};
    Program program("copy_parts");
    program.define("TYPE", whole.type).define("JOINS", joins);
    Launch& launch = plan.launch(program, params.count);
    joins ? launch.out(whole) : launch.in(whole);
    int end = 0;
    for (size_t i = 0; i < partsPerLaunch; ++i) {
        end += parts[i] ? parts[i].count() / matrix->shape[0] : 0;
        params.end[i] = end;
        joins ? launch.in(parts[i]) : launch.out(parts[i]);
    }
    launch.value(params);
    return true;
}

void planCopyParts(Plan& plan, bool joins, const Tensor& whole, int axis, const std::vector<Tensor>& parts) {
    int position = 0;
    for (size_t first = 0; first < parts.size(); first += partsPerLaunch) {
        std::vector<Tensor> some;
        std::vector<Tensor> places;
        const int start = position;
        for (size_t i = first; i < std::min(parts.size(), first + partsPerLaunch); ++i) {
            some.push_back(parts[i]);
            places.push_back(whole.sliced(axis, position, parts[i].shape.at(axis)));
            position += parts[i].shape[axis];
        }
        if (tryOneLaunch(plan, joins, whole.sliced(axis, start, position - start), axis, some))
            continue;
        for (size_t i = 0; i < some.size(); ++i)
            joins ? planAssign(plan, places[i], some[i]) : planAssign(plan, some[i], places[i]);
    }
}

} // namespace

void planJoin(Plan& plan, const std::vector<Tensor>& parts, int axis, const Tensor& whole) {
    planCopyParts(plan, true, whole, axis, parts);
}

void planSplit(Plan& plan, const Tensor& whole, int axis, const std::vector<Tensor>& parts) {
    planCopyParts(plan, false, whole, axis, parts);
}

} // namespace ocl4dnn
