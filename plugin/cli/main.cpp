#include "plugin/cli/program.hpp"

int main(int argc, char** argv) {
    return ocl4dnn::cli::runProgram(argc, argv);
}
