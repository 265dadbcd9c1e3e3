# Builds OpenCV's own opencv_perf_dnn and opencv_test_dnn, unmodified, from OCL4DNN_OPENCV_SOURCE and against
# the installed libraries. No package ships them, nor the ts module that they need.
set(modules ${OCL4DNN_OPENCV_SOURCE}/modules)
if(NOT EXISTS ${modules}/ts/src)
    message(FATAL_ERROR "OCL4DNN_OPENCV_SOURCE must name OpenCV ${OpenCV_VERSION}'s source tree, but ${modules}/ts/src is missing")
endif()
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/opencv_suites)
file(CONFIGURE OUTPUT ${generated}/opencv_tests_config.hpp CONTENT "")
file(CONFIGURE OUTPUT ${generated}/cv_cpu_config.h CONTENT "")

file(GLOB ts_sources ${modules}/ts/src/*.cpp)
list(FILTER ts_sources EXCLUDE REGEX "/cuda_[^/]*$")
add_library(opencv_suites_ts STATIC ${ts_sources})
target_compile_definitions(opencv_suites_ts PUBLIC __OPENCV_BUILD __OPENCV_TESTS)
target_include_directories(opencv_suites_ts SYSTEM PUBLIC ${generated} ${modules}/ts/include ${modules}/core/include
                                                          ${modules}/highgui/include ${modules}/videoio/include
                                                          ${modules}/dnn/src ${EIGEN_INCLUDE_DIR}
                                                          /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}/opencv4/opencv2
                                                          ${OpenCV_INCLUDE_DIRS}/opencv2)
# The suites only drive the libraries, so compiling them quickly matters more than optimising them.
target_compile_options(opencv_suites_ts PUBLIC -w -O0)
target_link_libraries(opencv_suites_ts PUBLIC opencv_core opencv_dnn opencv_imgproc Threads::Threads)

# Two perf files read images, and imgcodecs is too heavy to carry to a GPU host.
file(GLOB perf_sources ${modules}/dnn/perf/*.cpp)
list(FILTER perf_sources EXCLUDE REGEX "/perf_(net|caffe)\\.cpp$")
add_executable(opencv_perf_dnn ${perf_sources})
target_link_libraries(opencv_perf_dnn PRIVATE opencv_suites_ts)

file(GLOB test_sources ${modules}/dnn/test/*.cpp)
add_executable(opencv_test_dnn ${test_sources})
target_link_libraries(opencv_test_dnn PRIVATE opencv_suites_ts opencv_imgcodecs)

set_target_properties(opencv_suites_ts opencv_perf_dnn opencv_test_dnn PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
