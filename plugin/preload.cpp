// libocl4dnn_preload.so. It links neither OpenCV nor the C++ library: two OpenCV releases in one process bind
// to each other's symbols and crash. It waits until the program has loaded the release that the plugin was
// built for, and only then loads the plugin.
#include "plugin/preload.hpp"

#include <opencv2/core/cvdef.h>
#include <opencv2/core/version.hpp>
// This one needs the macros of that one.
#include <opencv2/dnn/version.hpp>

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <new>
#include <pthread.h>
#include <string>
#include <vector>

namespace {

using AlgorithmConstructor = void (*)(void*);

pthread_once_t attachOnce = PTHREAD_ONCE_INIT;
bool sawDnn = false;
ocl4dnn::LoadModel loadModel = nullptr;

bool isDnnLibrary(const char* path) {
    return std::strstr(path, "libopencv_dnn.so") != nullptr || std::strstr(path, "libopencv_world.so") != nullptr;
}

bool isPythonModule(const char* path) {
    return std::strstr(path, "/cv2.") != nullptr;
}

/// The path of a loaded library that passes the test, or null.
const char* findLoaded(bool (*test)(const char*)) {
    struct Search {
        bool (*test)(const char*);
        const char* found;
    } search{test, nullptr};
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* data) {
            auto* state = static_cast<Search*>(data);
            state->found = state->test(library->dlpi_name) ? library->dlpi_name : nullptr;
            return state->found != nullptr ? 1 : 0;
        },
        &search);
    return search.found;
}

void attach() {
    sawDnn = true;
    if (dlopen(OCL4DNN_OPENCV_SONAME, RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
        std::fprintf(stderr, "ocl4dnn: built for %s, but this program uses %s; it runs without the plugin\n",
                     OCL4DNN_OPENCV_SONAME, findLoaded(isDnnLibrary));
        return;
    }
    void* plugin = dlopen(OCL4DNN_SONAME, RTLD_NOW);
    void* entry = plugin != nullptr ? dlsym(plugin, "ocl4dnn_register") : nullptr;
    const char* answer = entry != nullptr ? reinterpret_cast<const char* (*)()>(entry)() : nullptr;
    if (answer == nullptr || *answer == '!')
        std::fprintf(stderr, "ocl4dnn: %s; the program runs without the plugin\n",
                     answer != nullptr ? answer + 1 : dlerror());
    else
        loadModel = reinterpret_cast<ocl4dnn::LoadModel>(dlsym(plugin, "ocl4dnn_load_model"));
}

__attribute__((constructor)) void attachToLinkedOpenCV() {
    if (findLoaded(isDnnLibrary) != nullptr)
        pthread_once(&attachOnce, attach);
}

__attribute__((destructor)) void reportStaticOpenCV() {
    if (findLoaded(isDnnLibrary) == nullptr && !sawDnn && findLoaded(isPythonModule) != nullptr)
        std::fprintf(stderr, "ocl4dnn: this cv2 has OpenCV linked in statically, as PyPI's wheels do, so the plugin "
                             "was not used. Install ocl4dnn with pip, or use your distribution's python3-opencv.\n");
}

/// The constructor of the OpenCV that the caller was linked to, which RTLD_NEXT misses in a dlopen()ed module.
AlgorithmConstructor realConstructor(const char* name, const void* caller) {
    Dl_info library{};
    void* real = nullptr;
    if (dladdr(caller, &library) != 0) {
        if (isDnnLibrary(library.dli_fname))
            pthread_once(&attachOnce, attach);
        if (void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
            real = dlsym(handle, name);
            dlclose(handle);
        }
    }
    return reinterpret_cast<AlgorithmConstructor>(real != nullptr ? real : dlsym(RTLD_NEXT, name));
}

} // namespace

// Python loads OpenCV long after this library. Every cv::dnn::Net first constructs a cv::Algorithm, whose symbol
// is the same in all releases, so standing in for that constructor gives a moment before any layer is made.
#define ALGORITHM_CONSTRUCTOR "_ZN2cv9AlgorithmC2Ev"
extern "C" __attribute__((visibility("default"))) void constructAlgorithm(void* self) __asm__(ALGORITHM_CONSTRUCTOR);

extern "C" void constructAlgorithm(void* self) {
    static thread_local const void* lastCaller = nullptr;
    static thread_local AlgorithmConstructor real = nullptr;
    if (const void* caller = __builtin_return_address(0); caller != lastCaller) {
        real = realConstructor(ALGORITHM_CONSTRUCTOR, caller);
        lastCaller = caller;
    }
    real(self);
}

// The functions that load ONNX models, declared as OpenCV does. Their names hold the release, so no other has them.
namespace cv::dnn {
CV__DNN_INLINE_NS_BEGIN

/// Stands for the caller's memory, in which OpenCV constructs its own.
class Net {
public:
    /// The plugin calls `make`, since only its frames clean up when OpenCV throws.
    template <class Make>
    Net(const ocl4dnn::ModelSource& source, const Make& make) {
        auto construct = [&] { new (this) Net(make()); };
        if (loadModel == nullptr)
            construct();
        else
            loadModel(
                &source, [](void* action) { (*static_cast<decltype(construct)*>(action))(); }, &construct);
    }
    Net(const Net&) = delete;
    Net& operator=(const Net&) = delete;
    ~Net(); // NOLINT(performance-trivially-destructible): it must be returned as OpenCV's is
};

namespace {

/// Calls OpenCV's function of the stand-in's name, and shows the plugin the model meanwhile.
template <class Function, class... Arguments>
Net load(Function* standIn, const ocl4dnn::ModelSource& source, const Arguments&... arguments) {
    pthread_once(&attachOnce, attach);
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(standIn), &own);
    void* real = dlsym(dlopen(findLoaded(isDnnLibrary), RTLD_LAZY | RTLD_NOLOAD), own.dli_sname);
    return {source, [&] { return reinterpret_cast<Function*>(real)(arguments...); }};
}

} // namespace

// OpenCV 5's take the engine too.
#if CV_VERSION_MAJOR >= 5
#define AND_ENGINE(type) , type engine
#else
#define AND_ENGINE(type)
#endif

#pragma GCC visibility push(default)
Net readNetFromONNX(const std::string& file AND_ENGINE(int)) {
    return load<Net(const std::string& AND_ENGINE(int))>(readNetFromONNX, {file.c_str(), "onnx", nullptr, 0},
                                                         file AND_ENGINE());
}

Net readNetFromONNX(const char* bytes, size_t size AND_ENGINE(int)) {
    return load<Net(const char*, size_t AND_ENGINE(int))>(readNetFromONNX, {nullptr, "onnx", bytes, size}, bytes,
                                                          size AND_ENGINE());
}

Net readNetFromONNX(const std::vector<unsigned char>& bytes AND_ENGINE(int)) {
    return load<Net(const std::vector<unsigned char>& AND_ENGINE(int))>(
        readNetFromONNX, {nullptr, "onnx", bytes.data(), bytes.size()}, bytes AND_ENGINE());
}

#if CV_VERSION_MAJOR >= 5
Net readNetFromONNX(const std::string& file, int engine, bool mapsData) {
    return load<Net(const std::string&, int, bool)>(readNetFromONNX, {file.c_str(), "onnx", nullptr, 0}, file, engine,
                                                    mapsData);
}
#endif

// Where OpenCV was linked with -Bsymbolic, as Ubuntu's is, its own calls do not arrive above.
Net readNet(const std::string& model, const std::string& config, const std::string& framework AND_ENGINE(int)) {
    return load<Net(const std::string&, const std::string&, const std::string& AND_ENGINE(int))>(
        readNet, {model.c_str(), framework.c_str(), nullptr, 0}, model, config, framework AND_ENGINE());
}

Net readNet(const std::string& framework, const std::vector<unsigned char>& model,
            const std::vector<unsigned char>& config AND_ENGINE(int)) {
    return load<Net(const std::string&, const std::vector<unsigned char>&,
                    const std::vector<unsigned char>& AND_ENGINE(int))>(
        readNet, {nullptr, framework.c_str(), model.data(), model.size()}, framework, model, config AND_ENGINE());
}
#pragma GCC visibility pop

CV__DNN_INLINE_NS_END
} // namespace cv::dnn
