// The bindings copy every output into a new array, and Net copies every input. Both are one memcpy() of
// cv::Mat::copyTo(), which for large tensors takes longer than the net. The linker sends its callers here.
#include <opencv2/core.hpp>

#include <algorithm>
#include <cstring>

void copyAsOpenCVDoes(const cv::Mat& from, cv::OutputArray to) __asm__("__real_" COPY_TO);
void copyInParallel(const cv::Mat& from, cv::OutputArray to) __asm__("__wrap_" COPY_TO);

void copyInParallel(const cv::Mat& from, cv::OutputArray to) {
    // Shorter stripes are over before another thread is awake, and more do not make the memory faster.
    const size_t leastStripe = size_t{512} << 10;
    const size_t bytes = from.total() * from.elemSize();
    const int stripes = static_cast<int>(std::min<size_t>(bytes / leastStripe, 8));
    if (stripes < 3 || from.dims < 3 || !from.isContinuous() || !to.isMat() || to.fixedType())
        return copyAsOpenCVDoes(from, to);
#if CV_VERSION_MAJOR >= 5
    to.create(from.size, from.type());
#else
    to.create(from.dims, from.size.p, from.type());
#endif
    const cv::Mat target = to.getMat();
    if (target.data == from.data || !target.isContinuous())
        return copyAsOpenCVDoes(from, to);
    cv::parallel_for_(cv::Range(0, stripes), [&](const cv::Range& range) {
        const size_t first = bytes * range.start / stripes;
        std::memcpy(target.data + first, from.data + first, bytes * range.end / stripes - first);
    });
}
