#pragma once

namespace ocl4dnn::cli {

/// The `ocl4dnn` command. Returns its status, unless the command line makes it exit.
int runProgram(int argc, char** argv);

} // namespace ocl4dnn::cli
