# Usage: cmake -DPYTHON=... -DMAJOR=4|5 -DSOURCE=FOLDER -P fetch_opencv.cmake
# Puts the pinned release's source into the folder. PyPI's source archives hold all of OpenCV.
include(${CMAKE_CURRENT_LIST_DIR}/releases.cmake)
set(package opencv_python_headless-${opencv${MAJOR}_release})
set(download ${SOURCE}-download)

# pip would run the archive's setup.py, which needs build tools of its own time.
execute_process(COMMAND ${PYTHON} -m unearth --no-binary --link-only opencv-python-headless==${opencv${MAJOR}_release}
                OUTPUT_VARIABLE url OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(DOWNLOAD ${url} ${download}/${package}.tar.gz EXPECTED_HASH SHA256=${opencv${MAJOR}_sha256} TLS_VERIFY ON)
file(ARCHIVE_EXTRACT INPUT ${download}/${package}.tar.gz DESTINATION ${download} PATTERNS ${package}/opencv)
file(REMOVE_RECURSE ${SOURCE})
file(RENAME ${download}/${package}/opencv ${SOURCE})
file(REMOVE_RECURSE ${download})
