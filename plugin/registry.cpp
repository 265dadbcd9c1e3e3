#include "plugin/registry.hpp"

#include "plugin/front_end.hpp"
#include "plugin/layer_table.hpp"
#include "plugin/loading.hpp"
#include "plugin/options.hpp"
#include "plugin/system.hpp"

#include <ocl4dnn/plugin.hpp>

#include <atomic>
#include <cstring>
#include <mutex>

namespace ocl4dnn {
namespace {

using cv::dnn::LayerFactory;

std::atomic<bool> pluginEnabled{false};
std::atomic<uint64_t> createdCount{0};

/// Takes the plugin's constructor off the factory's stack for a moment. The factory holds its recursive lock
/// around every constructor, so no other thread sees the gap.
class StepAside {
public:
    StepAside(const char* type, LayerFactory::Constructor own) : type_(type), own_(own) {
        LayerFactory::unregisterLayer(type_);
    }
    StepAside(const StepAside&) = delete;
    StepAside& operator=(const StepAside&) = delete;
    ~StepAside() { LayerFactory::registerLayer(type_, own_); }

private:
    const char* type_;
    LayerFactory::Constructor own_;
};

const Adapter& adapterFor(const Registration& row, const cv::dnn::Layer& original, const cv::dnn::LayerParams& params) {
    // Caffe's dropout can scale at inference, and OpenCV makes a Power layer of that.
    if (dynamic_cast<const cv::dnn::PowerLayer*>(&original) != nullptr)
        return adapters::activation;
#if OCL4DNN_OPENCV_5
    // TFLite's has no such parameter.
    if (row.adapter == &adapters::maxUnpool && params.has("kernel_size"))
        return adapters::onnxUnpooling;
#endif
    return row.adapter == &adapters::identity && adapters::castsValues(params) ? adapters::cast : *row.adapter;
}

cv::Ptr<cv::dnn::Layer> createLayer(const Registration& row, LayerFactory::Constructor own,
                                    cv::dnn::LayerParams& given) {
    const StepAside aside(row.type, own);
    if (!pluginEnabled)
        return LayerFactory::createLayerInstance(row.type, given);
    warnOnceIfOpenCLIsMissing();
    cv::dnn::LayerParams params = given;
    params.type = row.type;
    try {
        const cv::Ptr<cv::dnn::Layer> original = LayerFactory::createLayerInstance(row.type, given);
        // A layer that the program has registered under OpenCV's name stays the program's.
        if (!original || !isOpenCVs(*original))
            return original;
        ++createdCount;
        const onnx::Losses* losses = LoadingScope::losses();
        if (!OCL4DNN_OPENCV_5 && losses != nullptr && losses->recovered.count(params.name) > 0)
            for (const auto& [key, value] : losses->recovered.at(params.name))
                params.set(key, value);
        cv::Ptr<cv::dnn::Layer> layer = row.wrap(original, params, adapterFor(row, *original, params));
        if (losses != nullptr)
            noteLosses(*layer, *losses);
        return layer;
    } catch (const cv::Exception& error) {
        rethrowNamed(error, params, params.blobs, {});
    }
}

template <size_t Row>
cv::Ptr<cv::dnn::Layer> construct(cv::dnn::LayerParams& params) {
    return createLayer(table::rows[Row], construct<Row>, params);
}

template <size_t... Rows>
void pushConstructors(std::index_sequence<Rows...> /*rows*/) {
    const std::array<LayerFactory::Constructor, sizeof...(Rows)> constructors{construct<Rows>...};
    for (size_t row = 0; row < constructors.size(); ++row)
        if (LayerFactory::isLayerRegistered(table::rows[row].type))
            LayerFactory::registerLayer(table::rows[row].type, constructors[row]);
}

} // namespace

std::vector<Registration> registrations() {
    return {std::begin(table::rows), std::end(table::rows)};
}

uint64_t layersCreated() {
    return createdCount;
}

void registerLayers() {
    readEnvironmentOnce();
    static std::once_flag pushed;
    std::call_once(pushed, [] { pushConstructors(std::make_index_sequence<std::size(table::rows)>()); });
    pluginEnabled = true;
}

// The constructors stay and pass every call on. The factory can only drop its newest constructor for a type,
// and by now that may be somebody else's.
void unregisterLayers() {
    pluginEnabled = false;
}

} // namespace ocl4dnn
