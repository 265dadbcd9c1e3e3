#include "layers/opencv5/control_flow.hpp"

namespace ocl4dnn {
namespace {

using Arrays = std::vector<cv::Mat>;

double scalarOf(const cv::Mat& array) {
    requireEqual("the size of a condition or a count", static_cast<int64_t>(array.total()), "that of a scalar", 1);
    cv::Mat wide;
    array.convertTo(wide, CV_64F);
    return *wide.ptr<double>();
}

int axisAmong(int axis, int rank) {
    if (axis < -rank || axis >= rank)
        reject(cv::format("axis %d is outside a tensor of rank %d", axis, rank));
    return axis < 0 ? axis + rank : axis;
}

/// One index of an axis, as a matrix with a row for each index of the axes before it.
cv::Mat columnsAt(const cv::Mat& array, int axis, int index) {
    const Shape shape = shapeOf(array);
    const int inner = elementCount(shape, axis + 1, array.dims);
    const cv::Mat matrix(elementCount(shape, 0, axis), shape[axis] * inner, array.type(), array.data);
    return matrix.colRange(index * inner, (index + 1) * inner);
}

cv::Mat sliceAt(const cv::Mat& array, int axis, int index) {
    cv::MatShape shape = array.shape();
    shape.erase(shape.begin() + axis);
    cv::Mat slice(shape.dims > 0 ? shape : cv::MatShape::scalar(), array.type());
    const cv::Mat columns = columnsAt(array, axis, index);
    columns.copyTo(cv::Mat(columns.size(), array.type(), slice.data));
    return slice;
}

cv::Mat stacked(const Arrays& slices, int givenAxis) {
    if (slices.empty())
        return {};
    const cv::MatShape first = slices[0].shape();
    Shape shape(first.begin(), first.end());
    const int axis = axisAmong(givenAxis, static_cast<int>(shape.size()) + 1);
    shape.insert(shape.begin() + axis, static_cast<int>(slices.size()));
    cv::Mat stack(shape, slices[0].type());
    for (size_t i = 0; i < slices.size() && !stack.empty(); ++i) {
        if (slices[i].total() != slices[0].total() || slices[i].type() != stack.type())
            reject("an output of the body changes its shape or type between rounds");
        const cv::Mat columns = columnsAt(stack, axis, static_cast<int>(i));
        cv::Mat(columns.size(), stack.type(), slices[i].data).copyTo(columns);
    }
    return stack;
}

/// Keeps the first results as the next state, and adds the others to their histories.
void collect(const Arrays& results, size_t first, Arrays& state, std::vector<Arrays>& histories) {
    if (results.size() < first + state.size())
        reject("the body has too few outputs");
    histories.resize(results.size() - first - state.size());
    for (size_t i = 0; i < state.size(); ++i)
        state[i] = results[first + i];
    for (size_t i = 0; i < histories.size(); ++i)
        histories[i].push_back(results[first + state.size() + i]);
}

Arrays runLoop(const Step& step, const Arrays& inputs, const BodyCall& call) {
    CV_CheckGE(inputs.size(), size_t{2}, "Loop takes a count and a condition");
    const double rounds = inputs[0].empty() ? HUGE_VAL : scalarOf(inputs[0]);
    cv::Mat condition = inputs[1].empty() ? cv::Mat(cv::MatShape::scalar(), CV_Bool, cv::Scalar(1)) : inputs[1];
    Arrays state(inputs.begin() + 2, inputs.end());
    std::vector<Arrays> histories;
    for (int64_t round = 0; static_cast<double>(round) < rounds && scalarOf(condition) != 0; ++round) {
        Arrays given{cv::Mat(cv::MatShape::scalar(), CV_64S, &round).clone(), condition};
        given.insert(given.end(), state.begin(), state.end());
        const Arrays results = call(step.bodies.at(0), given);
        collect(results, 1, state, histories);
        condition = results[0];
    }
    for (const Arrays& history : histories)
        state.push_back(stacked(history, 0));
    state.resize(step.outputs.size());
    return state;
}

Arrays runScan(const Step& step, const Arrays& inputs, const BodyCall& call) {
    const LayerView attributes(step.facts, {}, {});
    const auto listed = [&](const char* key, size_t index) {
        const std::vector<int> values = attributes.integers(key);
        return index < values.size() ? values[index] : 0;
    };
    const int count = attributes.params.get<int>("num_scan_inputs");
    CV_Check(count, count > 0 && count <= static_cast<int>(inputs.size()), "num_scan_inputs must count inputs");
    const Arrays sequences(inputs.end() - count, inputs.end());
    Arrays state(inputs.begin(), inputs.end() - count);
    const auto axisOf = [&](size_t i) { return axisAmong(listed("scan_input_axes", i), sequences[i].dims); };
    const int length = sequences[0].size[axisOf(0)];
    std::vector<Arrays> histories;
    for (int round = 0; round < length; ++round) {
        Arrays given = state;
        for (size_t i = 0; i < sequences.size(); ++i) {
            requireEqual("a sequence's length", sequences[i].size[axisOf(i)], "the first one's", length);
            given.push_back(
                sliceAt(sequences[i], axisOf(i), listed("scan_input_directions", i) != 0 ? length - 1 - round : round));
        }
        collect(call(step.bodies.at(0), given), 0, state, histories);
    }
    for (size_t i = 0; i < histories.size(); ++i) {
        if (listed("scan_output_directions", i) != 0)
            std::reverse(histories[i].begin(), histories[i].end());
        state.push_back(stacked(histories[i], listed("scan_output_axes", i)));
    }
    state.resize(step.outputs.size());
    return state;
}

} // namespace

Arrays runControlFlow(const Step& step, const Arrays& inputs, const BodyCall& call) {
    if (step.facts->params.type == "If")
        return call(step.bodies.at(scalarOf(inputs.at(0)) != 0 ? 0 : 1), {inputs.begin() + 1, inputs.end()});
    return (step.facts->params.type == "Loop" ? runLoop : runScan)(step, inputs, call);
}

} // namespace ocl4dnn
