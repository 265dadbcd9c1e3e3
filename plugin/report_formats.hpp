#pragma once

#include <string>

namespace ocl4dnn {

/// A layer's name, with escapes for whatever could steer a terminal.
std::string printable(const std::string& name);

} // namespace ocl4dnn
