#pragma once

#include "ocl4dnn/ops/expr.hpp"
#include "ocl4dnn/runtime/plan.hpp"

namespace ocl4dnn {

/// out = softmax(score(queries * keys transposed)) * values, in one launch. The leading axes broadcast.
struct Attention {
    /// [...][query][feature] and [...][key][feature]
    Tensor queries;
    Tensor keys;
    /// [...][key][value feature] and [...][query][value feature]
    Tensor values;
    Tensor out;
    /// Its operands broadcast to scoreShape().
    Expr score = Expr::sum();
    /// Whether weights that are NaN count as zero, as those of a query whose keys are all hidden.
    bool dropsNan = false;

    Shape scoreShape() const;
};

void planAttention(Plan& plan, const Attention& attention);

} // namespace ocl4dnn
