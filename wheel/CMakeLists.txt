# What `pip install` builds: for each major release, a private OpenCV and then the module that holds it and the plugin.
cmake_minimum_required(VERSION 3.24)
project(ocl4dnn_wheel NONE)
include(ExternalProject)

set(OCL4DNN_OPENCV_CACHE ${PROJECT_BINARY_DIR} CACHE PATH "Keeps the builds of OpenCV for the next wheel")

foreach(major 4 5)
    set(opencv ${OCL4DNN_OPENCV_CACHE}/opencv${major})
    add_custom_target(opencv${major} USES_TERMINAL COMMAND ${CMAKE_COMMAND} -DPYTHON=${Python_EXECUTABLE} -DMAJOR=${major}
                      -DPREFIX=${opencv} -P ${PROJECT_SOURCE_DIR}/opencv.cmake)
    ExternalProject_Add(module${major} SOURCE_DIR ${PROJECT_SOURCE_DIR}/module DEPENDS opencv${major} BUILD_ALWAYS ON
                        CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DOPENCV_PREFIX=${opencv} -DOPENCV_MAJOR=${major}
                                   -DCMAKE_INSTALL_PREFIX=${PROJECT_BINARY_DIR}/staged
                        USES_TERMINAL_BUILD ON)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/staged/ocl4dnn DESTINATION .)
install(DIRECTORY ${PROJECT_BINARY_DIR}/staged/licenses DESTINATION ${SKBUILD_METADATA_DIR})
