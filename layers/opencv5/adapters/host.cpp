// Layers that need no kernel, or can have none.
#include "layers/opencv5/adapters/adapters.hpp"

namespace ocl4dnn::adapters {

const Adapter fromShapes{nullptr, Adapter::ReadsOnlyShapes};
const Adapter fromValues = Adapter{}.knowing({0, 1, 2});
const Adapter sizedByValues{[](Graph&, const LayerView&) { throw Unsupported(sizedByValuesReason); }};

} // namespace ocl4dnn::adapters
