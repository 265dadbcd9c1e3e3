#pragma once

#include "plugin/cli/arguments.hpp"

namespace ocl4dnn::cli {

void runModel(const Arguments& arguments);
void tuneModel(const Arguments& arguments);

} // namespace ocl4dnn::cli
