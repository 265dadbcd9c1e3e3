# One library with a static OpenCV, its Python bindings, the plugin and the command. It exports no C++ name, so that it
# can live beside any other OpenCV.
cmake_minimum_required(VERSION 3.24)
project(ocl4dnn_module CXX)
include(FetchContent)

# A header-only library with its licence: Debian's package where that is installed, and otherwise its own release.
macro(provide name package url sha256)
    set(licences /usr/share/doc/${package}/copyright)
    if(NOT EXISTS ${licences})
        FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} ${ARGN} OVERRIDE_FIND_PACKAGE)
        FetchContent_MakeAvailable(${name})
        FetchContent_GetProperties(${name} SOURCE_DIR fetched)
        list(APPEND CMAKE_INCLUDE_PATH ${fetched}/include)
        file(GLOB licences LIST_DIRECTORIES OFF ${fetched}/LICENSE*)
    endif()
    install(FILES ${licences} DESTINATION licenses/${name})
endmacro()
provide(CLI11 libcli11-dev https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
        46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
provide(nlohmann_json nlohmann-json3-dev https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
        4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
provide(protozero libprotozero-dev https://github.com/mapbox/protozero/archive/v1.8.1.tar.gz
        6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 SOURCE_SUBDIR include)

set(OpenCV_DIR ${OPENCV_PREFIX}/lib/cmake/opencv${OPENCV_MAJOR})
find_package(OpenCV REQUIRED)
# OpenCV loads OpenCL when it is first needed, so the module also loads on a system that has none.
set(OpenCL_INCLUDE_DIR ${OPENCV_PREFIX}/include CACHE PATH "")
set(OpenCL_LIBRARY ${OPENCV_PREFIX}/lib/libopencv_core.a CACHE FILEPATH "")
add_compile_options("SHELL:-include ${PROJECT_SOURCE_DIR}/opencl.hpp")

set(OCL4DNN_OBJECTS_ONLY ON)
add_subdirectory(../.. plugin)

add_library(module MODULE command.cpp copies.cpp loaders.cpp)
target_compile_features(module PRIVATE cxx_std_17)
target_link_libraries(module PRIVATE ocl4dnn_objects ocl4dnn_cli_objects
                                     $<LINK_LIBRARY:WHOLE_ARCHIVE,${OPENCV_PREFIX}/lib/libopencv_bindings.a> ${OpenCV_LIBS})
target_link_options(module PRIVATE -s LINKER:--gc-sections LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map)
set(copy_to _ZNK2cv3Mat6copyToERKNS_12_OutputArrayE)
target_compile_definitions(module PRIVATE COPY_TO="${copy_to}")
target_link_options(module PRIVATE LINKER:--wrap=${copy_to})
set_target_properties(module PROPERTIES PREFIX "" OUTPUT_NAME opencv${OPENCV_MAJOR} SUFFIX .abi3.so)
install(TARGETS module DESTINATION ocl4dnn)
install(DIRECTORY ${OPENCV_PREFIX}/share/licenses DESTINATION .)
