#pragma once

#include "ocl4dnn/ops/product.hpp"
#include "ocl4dnn/ops/tiles.hpp"

namespace ocl4dnn {

/// Ranks the tiles that the device and the settings allow by their estimated time, and lets the plan choose.
Tile chooseTile(Plan& plan, const Product& product, const Epilogue& epilogue);

} // namespace ocl4dnn
