// Entry points without C++ types, for the preload library and the Python module. They are not for users.
// Most return a blank and its text, or '!' and an error message. That lasts until the thread's next call ends.
#include "plugin/loading.hpp"
#include "plugin/registry.hpp"
#include "plugin/system.hpp"

#include <ocl4dnn/plugin.hpp>

namespace {

template <class Action>
const char* answer(Action action) {
    // A callback may call another entry point meanwhile.
    std::string text = " ";
    try {
        action(text);
    } catch (const cv::Exception& error) {
        text = '!' + error.err;
    } catch (const std::exception& error) {
        text = std::string("!") + error.what();
    }
    thread_local std::string kept;
    kept = std::move(text);
    return kept.c_str();
}

/// A Python object's C++ value.
struct Subject {
    void* value;
    int isModel;

    cv::dnn::Net& net() const {
        return isModel != 0 ? static_cast<cv::dnn::Model*>(value)->getNetwork_() : *static_cast<cv::dnn::Net*>(value);
    }
};

/// Python's, which returns 0 once it has an exception of its own to raise.
using Callback = int (*)(double);

void callBack(Callback callback, double argument = 0) {
    if (callback(argument) == 0)
        throw std::runtime_error("interrupted");
}

/// All formats escape control characters.
std::string inEveryFormat(const ocl4dnn::Report& layers) {
    return ocl4dnn::toJson(layers) + '\f' + ocl4dnn::toTable(layers) + '\f' + ocl4dnn::toTrace(layers);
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

OCL4DNN_API const char* ocl4dnn_read_net(const char* model, const char* framework, Callback load) {
    return answer([&](std::string&) {
        const ocl4dnn::LoadingScope scope({model, framework, nullptr, 0});
        callBack(load);
    });
}

// In the next three, a null subject stands for the process or the thread.
OCL4DNN_API const char* ocl4dnn_set_option(const Subject* subject, const char* name, const char* value) {
    return answer([&](std::string&) {
        subject != nullptr ? ocl4dnn::setOption(subject->net(), name, value) : ocl4dnn::setOption(name, value);
    });
}

OCL4DNN_API const char* ocl4dnn_option(const Subject* subject, const char* name) {
    return answer([&](std::string& text) {
        text += subject != nullptr ? ocl4dnn::option(subject->net(), name) : ocl4dnn::option(name);
    });
}

OCL4DNN_API const char* ocl4dnn_report(const Subject* subject) {
    return answer([&](std::string& text) {
        text += inEveryFormat(subject != nullptr ? ocl4dnn::report(subject->net()) : ocl4dnn::report());
    });
}

OCL4DNN_API const char* ocl4dnn_profile(const Subject* subject, Callback forward) {
    return answer([&](std::string& text) {
        text += inEveryFormat(ocl4dnn::profile(subject->net(), [&] { callBack(forward); }));
    });
}

OCL4DNN_API const char* ocl4dnn_describe_graph(const Subject* subject) {
    return answer([&](std::string& text) { text += ocl4dnn::describeGraph(subject->net()); });
}

OCL4DNN_API const char* ocl4dnn_tune(const Subject* subject, double seconds, Callback progress) {
    return answer([&](std::string& text) {
        const ocl4dnn::TuningSummary summary =
            ocl4dnn::tune(subject->net(), seconds, [&](double share) { callBack(progress, share); });
        text += cv::format("%zu %zu %d ", summary.problems, summary.dropped, summary.complete) + summary.file;
    });
}

OCL4DNN_API const char* ocl4dnn_describe_system() {
    return answer([](std::string& text) { text += ocl4dnn::describeSystem(); });
}

OCL4DNN_API const char* ocl4dnn_why_opencl_is_missing() {
    return answer([](std::string& text) { text += ocl4dnn::whyOpenCLIsMissing(); });
}

OCL4DNN_API const char* ocl4dnn_layers_created() {
    return answer([](std::string& text) { text += std::to_string(ocl4dnn::layersCreated()); });
}
}
