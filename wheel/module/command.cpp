#include "plugin/cli/program.hpp"

extern "C" int ocl4dnn_main(int argc, char** argv) {
    return ocl4dnn::cli::runProgram(argc, argv);
}
