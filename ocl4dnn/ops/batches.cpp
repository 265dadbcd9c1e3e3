#include "ocl4dnn/ops/batches.hpp"

#include "ocl4dnn/ops/walk.hpp"

namespace ocl4dnn {

void forEachBatch(std::vector<Tensor> stacks, const std::function<void(std::vector<Tensor>&)>& action) {
    std::vector<Tensor> corners;
    for (Tensor& stack : stacks) {
        Shape shape = stacks[0].shape;
        if (stack) {
            std::copy(stack.shape.end() - 2, stack.shape.end(), shape.end() - 2);
            stack = stack.broadcast(shape);
        }
        Tensor& corner = corners.emplace_back(stack ? stack : stacks[0]);
        corner.shape.end()[-1] = corner.shape.end()[-2] = 1;
    }
    Walk batch(corners);
    batch.axes.resize(std::max<size_t>(batch.axes.size(), 2), {1, std::vector<int>(stacks.size(), 0)});
    const Walk::Axis& inner = batch.axes[0];
    const Walk::Axis& outer = batch.axes[1];
    for (int index = 0; index < batch.count() / inner.size / outer.size; ++index) {
        std::vector<Tensor> views = stacks;
        for (size_t i = 0; i < views.size(); ++i) {
            Tensor& view = views[i];
            if (!view)
                continue;
            view.strides = {outer.strides[i], inner.strides[i], view.stride(-2), 0, view.stride(-1)};
            view.shape = {outer.size, inner.size, view.size(-2), 1, view.size(-1)};
            for (int axis = 2, rest = index; axis < static_cast<int>(batch.axes.size());
                 rest /= batch.axes[axis++].size)
                view.offset += rest % batch.axes[axis].size * batch.axes[axis].strides[i];
        }
        action(views);
    }
}

} // namespace ocl4dnn
