#include "ocl4dnn/runtime/settings.hpp"

#include <atomic>
#include <mutex>

namespace ocl4dnn {
namespace {

struct SharedSettings {
    std::mutex mutex;
    Settings settings;
    std::atomic<uint64_t> revision{0};
};

SharedSettings& sharedSettings() {
    // Never destroyed: nets may still run while the process exits.
    static auto* shared = new SharedSettings;
    return *shared;
}

} // namespace

Settings currentSettings(const Overrides& overrides) {
    const std::lock_guard lock(sharedSettings().mutex);
    Settings settings = sharedSettings().settings;
    for (const auto& [name, apply] : overrides)
        apply(settings);
    return settings;
}

void setSettings(const Settings& settings) {
    const std::lock_guard lock(sharedSettings().mutex);
    sharedSettings().settings = settings;
    noteChangeOfSettings();
}

void noteChangeOfSettings() {
    ++sharedSettings().revision;
}

uint64_t settingsRevision() {
    return sharedSettings().revision;
}

} // namespace ocl4dnn
