#pragma once

#include <opencv2/core.hpp>

#include <stdexcept>
#include <string>

namespace ocl4dnn {

/// A valid problem that no kernel covers. Invalid input throws cv::Exception instead.
class Unsupported : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

[[noreturn]] inline void reject(const std::string& message) {
    CV_Error(cv::Error::StsBadArg, message);
}

inline void requireEqual(const char* first, int64_t firstValue, const char* second, int64_t secondValue) {
    if (firstValue != secondValue)
        reject(cv::format("%s is %lld, but %s is %lld", first, static_cast<long long>(firstValue), second,
                          static_cast<long long>(secondValue)));
}

inline void checkOpenCL(int status, const char* call) {
    if (status != 0)
        CV_Error(cv::Error::OpenCLApiCallError, cv::format("%s failed with OpenCL status %d", call, status));
}

} // namespace ocl4dnn
