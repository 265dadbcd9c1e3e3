# Usage: cmake -DPYTHON=... -DMAJOR=4|5 -DPREFIX=... -P opencv.cmake
# Fetches, builds and installs a private, static OpenCV, unless PREFIX has the one that these files describe.
include(${CMAKE_CURRENT_LIST_DIR}/releases.cmake)
set(work ${PREFIX}-work)
set(SOURCE ${work}/source)

set(options
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF -DENABLE_PIC=ON
    -DBUILD_LIST=dnn,imgcodecs,objdetect,video,python3
    -DPYTHON3_LIMITED_API=ON -DPYTHON3_LIMITED_API_VERSION=0x03090000 -DOPENCV_SKIP_PYTHON_LOADER=ON
    -DOPENCV_PYTHON3_INSTALL_PATH=python)
foreach(part ZLIB JPEG PNG)
    list(APPEND options -DBUILD_${part}=ON)
endforeach()
foreach(part TESTS PERF_TESTS JAVA opencv_apps)
    list(APPEND options -DBUILD_${part}=OFF)
endforeach()
# These would be downloaded or taken from the system, and no net needs them.
foreach(part ADE AVIF EIGEN HARFBUZZ IPP ITT JASPER KLEIDICV LAPACK OPENCLAMDBLAS OPENCLAMDFFT OPENEXR OPENJPEG TIFF UNIFONT
             VA VA_INTEL WEBP)
    list(APPEND options -DWITH_${part}=OFF)
endforeach()

file(SHA256 ${CMAKE_CURRENT_LIST_DIR}/opencv_hooks.cmake hooks)
string(SHA256 recipe "opencv_python_headless-${opencv${MAJOR}_release} ${options} ${hooks}")
if(EXISTS ${PREFIX}/${recipe})
    return()
endif()

file(REMOVE_RECURSE ${PREFIX} ${work})
include(${CMAKE_CURRENT_LIST_DIR}/fetch_opencv.cmake)
# Left to itself, OpenCV wants a libpython, which a module does not need.
execute_process(COMMAND ${PYTHON} -c "import sysconfig; print(end=sysconfig.get_path('include'))"
                OUTPUT_VARIABLE python_headers COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} -S ${SOURCE} -B ${work}/build -G Ninja ${options} -DCMAKE_INSTALL_PREFIX=${PREFIX}
                        -DCMAKE_PROJECT_OpenCV_INCLUDE=${CMAKE_CURRENT_LIST_DIR}/opencv_hooks.cmake
                        -DPYTHON3_EXECUTABLE=${PYTHON} -DPYTHON3_INCLUDE_DIR=${python_headers}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${work}/build --target install COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${SOURCE}/LICENSE ${SOURCE}/COPYRIGHT DESTINATION ${PREFIX}/share/licenses/opencv${MAJOR})
file(COPY ${SOURCE}/3rdparty/include/opencl/1.2/CL DESTINATION ${PREFIX}/include)
# The wheel's tests run these.
file(COPY ${SOURCE}/samples/dnn DESTINATION ${PREFIX}/samples FILES_MATCHING PATTERN *.py PATTERN *.yml)
file(REMOVE_RECURSE ${work})
file(TOUCH ${PREFIX}/${recipe})
