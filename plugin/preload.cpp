// libocl4dnn_preload.so. It links neither OpenCV nor the C++ library: two OpenCV releases in one process bind
// to each other's symbols and crash. It waits until the program has loaded the release that the plugin was
// built for, and only then loads the plugin.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

namespace {

using AlgorithmConstructor = void (*)(void*);

pthread_once_t attachOnce = PTHREAD_ONCE_INIT;
bool sawDnn = false;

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
}

__attribute__((constructor)) void attachToLinkedOpenCV() {
    if (findLoaded(isDnnLibrary) != nullptr)
        pthread_once(&attachOnce, attach);
}

__attribute__((destructor)) void reportStaticOpenCV() {
    if (findLoaded(isDnnLibrary) == nullptr && !sawDnn && findLoaded(isPythonModule) != nullptr)
        std::fprintf(stderr, "ocl4dnn: this cv2 has OpenCV linked in statically, as PyPI's wheels do, so the plugin "
                             "was not used. Use your distribution's python3-opencv.\n");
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
