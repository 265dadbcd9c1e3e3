#include "ocl4dnn/graph/node.hpp"

#include "ocl4dnn/ops/elementwise.hpp"

namespace ocl4dnn {
namespace {

using Views = std::vector<Tensor*>;

Views present(std::initializer_list<Tensor*> optional, std::initializer_list<Expr*> formulas = {}) {
    Views views;
    views.reserve(optional.size() + 4 * formulas.size());
    std::copy_if(optional.begin(), optional.end(), std::back_inserter(views),
                 [](const Tensor* view) { return static_cast<bool>(*view); });
    for (Expr* formula : formulas)
        Expr::forEach(*formula, Expr::Kind::Input, [&](Expr& leaf) { views.push_back(&leaf.tensor); });
    return views;
}

Views allOf(std::vector<Tensor>& tensors) {
    Views views(tensors.size());
    std::transform(tensors.begin(), tensors.end(), views.begin(), [](Tensor& tensor) { return &tensor; });
    return views;
}

Views joined(Views views, const Views& more) {
    views.insert(views.end(), more.begin(), more.end());
    return views;
}

Views readsOf(Convolution& op) {
    return present({&op.in, &op.weights}, {&op.prologue, &op.epilogue});
}

Views constantsOf(Excitation& op) {
    return present({&op.first.b, &op.second.b}, {&op.first.epilogue, &op.second.epilogue});
}

void planRoutine(Plan& plan, Routine routine) {
    Outputs outputs(plan);
    if (!routine.takesViews) {
        for (Tensor& input : routine.inputs)
            input = asDense(plan, input);
        for (Tensor& output : routine.outputs)
            output = outputs.dense(output);
    }
    routine.plan(plan, routine.inputs, routine.outputs);
    outputs.deliver();
}

} // namespace

Views Node::reads() {
    return std::visit(Overloaded{
                          [](Assign& op) { return present({}, {&op.formula}); },
                          [](Convolution& op) { return readsOf(op); },
                          [](MatMul& op) {
                              return present({&op.a, &op.b}, {&op.prologue, &op.epilogue});
                          },
                          [](Attention& op) {
                              return present({&op.queries, &op.keys, &op.values}, {&op.score});
                          },
                          [](Pooling& op) { return present({&op.in}); },
                          [](Normalization& op) {
                              return present({&op.in, &op.addend, &op.scale, &op.shift});
                          },
                          [](Excitation& op) { return joined({&op.in}, constantsOf(op)); },
                          [](DepthwiseChain& op) {
                              const Views own =
                                  joined(readsOf(op.first), present({&op.depthwise.weights}, {&op.depthwise.epilogue}));
                              return op.excitation ? joined(own, constantsOf(*op.excitation)) : own;
                          },
                          [](Routine& op) { return allOf(op.inputs); },
                      },
                      operation);
}

Views Node::writes() {
    return std::visit(
        Overloaded{
            [](Pooling& op) {
                return present({&op.out, &op.indices});
            },
            [](Normalization& op) {
                return present({&op.out, &op.total});
            },
            [](Excitation& op) { return Views{&op.second.out}; },
            [](DepthwiseChain& op) {
                return op.excitation ? Views{&op.depthwise.out, &op.excitation->second.out} : Views{&op.depthwise.out};
            },
            [](Routine& op) { return allOf(op.outputs); },
            [](auto& op) { return Views{&op.out}; },
        },
        operation);
}

Views Node::views() {
    return joined(reads(), writes());
}

double Node::products() const {
    return std::visit(Overloaded{
                          [](const Convolution& op) {
                              return 1.0 * (op.isTransposed ? op.in : op.out).count() * op.weights.count() /
                                     op.weights.shape[0];
                          },
                          [](const MatMul& op) { return 1.0 * op.out.count() * op.a.size(-1); },
                          [](const Attention& op) { return 2.0 * op.out.count() * op.keys.size(-2); },
                          [](const auto&) { return 0.0; },
                      },
                      operation);
}

void Node::absorb(const Node& other) {
    const auto add = [this](int taken) {
        if (taken != layer && std::find(fused.begin(), fused.end(), taken) == fused.end())
            fused.push_back(taken);
    };
    add(other.layer);
    std::for_each(other.fused.begin(), other.fused.end(), add);
}

void planNode(Plan& plan, const Node& node) {
    std::visit(Overloaded{
                   [&](const Assign& op) { planAssign(plan, op.out, op.formula); },
                   [&](const Convolution& op) { planConvolution(plan, op); },
                   [&](const MatMul& op) { planMatMul(plan, op); },
                   [&](const Attention& op) { planAttention(plan, op); },
                   [&](const Pooling& op) { planPooling(plan, op); },
                   [&](const Normalization& op) { planNormalization(plan, op); },
                   [&](const Excitation& op) { planExcitation(plan, op); },
                   [&](const DepthwiseChain& op) { planDepthwiseChain(plan, op); },
                   [&](const Routine& op) { planRoutine(plan, op); },
               },
               node.operation);
}

} // namespace ocl4dnn
