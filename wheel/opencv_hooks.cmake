# Runs inside OpenCV's project. The module is linked later, with the plugin, so the bindings become a library.
add_library(opencv_bindings STATIC $<TARGET_OBJECTS:opencv_python3>)
set_target_properties(opencv_bindings PROPERTIES LINKER_LANGUAGE CXX)
install(TARGETS opencv_bindings DESTINATION lib)

# Makes room for the functions of module/loaders.cpp.
cmake_language(DEFER CALL set_property SOURCE ${PROJECT_SOURCE_DIR}/modules/dnn/src/onnx/onnx_importer.cpp
               TARGET_DIRECTORY opencv_dnn APPEND PROPERTY COMPILE_DEFINITIONS readNetFromONNX=importONNX)
