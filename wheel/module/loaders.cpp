// Shows the plugin every ONNX model that the private OpenCV loads, whichever class asks for it.
// OpenCV's own functions have been renamed; see opencv_hooks.cmake.
#include "plugin/loading.hpp"

#include <opencv2/dnn.hpp>

// OpenCV 5's take the engine too.
#if CV_VERSION_MAJOR >= 5
#define AND_ENGINE(type) , type engine
#else
#define AND_ENGINE(type)
#endif

namespace cv::dnn {
CV__DNN_INLINE_NS_BEGIN

Net importONNX(const String& file AND_ENGINE(int));
Net importONNX(const char* bytes, size_t size AND_ENGINE(int));

Net readNetFromONNX(const String& file AND_ENGINE(int)) {
    const ::ocl4dnn::LoadingScope scope({file.c_str(), "onnx", nullptr, 0});
    return importONNX(file AND_ENGINE());
}

Net readNetFromONNX(const char* bytes, size_t size AND_ENGINE(int)) {
    const ::ocl4dnn::LoadingScope scope({nullptr, "onnx", bytes, size});
    return importONNX(bytes, size AND_ENGINE());
}

Net readNetFromONNX(const std::vector<uchar>& bytes AND_ENGINE(int)) {
    return readNetFromONNX(reinterpret_cast<const char*>(bytes.data()), bytes.size() AND_ENGINE());
}

#if CV_VERSION_MAJOR >= 5
Net importONNX(const String& file, int engine, bool mapsData);

Net readNetFromONNX(const String& file, int engine, bool mapsData) {
    const ::ocl4dnn::LoadingScope scope({file.c_str(), "onnx", nullptr, 0});
    return importONNX(file, engine, mapsData);
}
#endif

CV__DNN_INLINE_NS_END
} // namespace cv::dnn
