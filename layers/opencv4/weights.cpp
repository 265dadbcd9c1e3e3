#include "layers/opencv4/weights.hpp"

#include <cstring>

namespace ocl4dnn {
namespace {

constexpr size_t mostComparedBytes = size_t{4} << 20;
/// Of a product's blob, or of int8 values. Biases stay below it.
constexpr size_t mostComparedWeightBytes = size_t{16} << 10;
constexpr int sampledRuns = 8;
constexpr int runBytes = 64;

size_t bytesOf(const cv::Mat& array) {
    return array.total() * array.elemSize();
}

} // namespace

std::vector<cv::Mat> WeightsWatch::capture(std::vector<cv::Mat>& blobs, bool packsWeights) {
    seen_.clear();
    std::vector<cv::Mat> kept;
    for (cv::Mat& blob : blobs) {
        // Naming the default allocator changes nothing, but the next assignment to this header undoes it.
        blob.allocator = cv::Mat::getDefaultAllocator();
        const size_t limit = packsWeights || blob.depth() == CV_8S ? mostComparedWeightBytes : mostComparedBytes;
        if (bytesOf(blob) <= limit || !blob.isContinuous()) {
            seen_.push_back({blob, kept.emplace_back(blob.clone()), 0});
            continue;
        }
        const size_t spacing = (bytesOf(blob) - runBytes) / (sampledRuns - 1);
        seen_.push_back(
            {kept.emplace_back(blob), cv::Mat(sampledRuns, runBytes, CV_8U, blob.data, spacing).clone(), spacing});
    }
    return kept;
}

bool WeightsWatch::hasChanged(const std::vector<cv::Mat>& blobs) const {
    const auto isSame = [](const cv::Mat& blob, const Seen& seen) {
        if (blob.data != seen.array.data || blob.size != seen.array.size || blob.type() != seen.array.type())
            return false;
        if (seen.spacing == 0)
            return blob.empty() ||
                   std::memcmp((blob.isContinuous() ? blob : blob.clone()).data, seen.values.data, bytesOf(blob)) == 0;
        for (int run = 0; run < sampledRuns; ++run)
            if (std::memcmp(blob.data + run * seen.spacing, seen.values.ptr(run), runBytes) != 0)
                return false;
        return blob.allocator == seen.array.allocator;
    };
    return !std::equal(blobs.begin(), blobs.end(), seen_.begin(), seen_.end(), isSame);
}

} // namespace ocl4dnn
