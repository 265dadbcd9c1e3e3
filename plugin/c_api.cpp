// Entry points without C++ types, for the preload library and the Python module. They are not for users.
// Most return a blank and its text, or '!' and an error message. That lasts until the thread's next call.
#include "plugin/loading.hpp"
#include "plugin/registry.hpp"

#include <ocl4dnn/plugin.hpp>

namespace {

template <class Action>
const char* answer(Action action) {
    thread_local std::string text;
    try {
        text = " ";
        action(text);
    } catch (const cv::Exception& error) {
        text = '!' + error.err;
    } catch (const std::exception& error) {
        text = std::string("!") + error.what();
    }
    return text.c_str();
}

} // namespace

extern "C" {

OCL4DNN_API const char* ocl4dnn_register() {
    return answer([](std::string&) { ocl4dnn::registerLayers(); });
}

OCL4DNN_API void ocl4dnn_load_model(const ocl4dnn::ModelSource* source, void (*load)(void*), void* context) {
    const ocl4dnn::LoadingScope scope(*source);
    load(context);
}

OCL4DNN_API const char* ocl4dnn_unregister() {
    return answer([](std::string&) { ocl4dnn::unregisterLayers(); });
}

OCL4DNN_API const char* ocl4dnn_set_option(const char* name, const char* value) {
    return answer([&](std::string&) { ocl4dnn::setOption(name, value); });
}

OCL4DNN_API const char* ocl4dnn_option(const char* name) {
    return answer([&](std::string& text) { text += ocl4dnn::option(name); });
}

OCL4DNN_API const char* ocl4dnn_report() {
    return answer([](std::string& text) { text += ocl4dnn::toJson(ocl4dnn::report()); });
}

OCL4DNN_API const char* ocl4dnn_layers_created() {
    return answer([](std::string& text) { text += std::to_string(ocl4dnn::layersCreated()); });
}
}
