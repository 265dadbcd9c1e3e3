#include "layers/opencv5/interception.hpp"

#include "ocl4dnn/runtime/error.hpp"

#include <algorithm>

namespace ocl4dnn {
namespace {

void* const* tableOf(const void* object) {
    void* const* table = nullptr;
    std::memcpy(&table, object, sizeof(table));
    return table;
}

void setTable(void* object, void* const* table) {
    std::memcpy(object, &table, sizeof(table));
}

} // namespace

Interception::Interception(void* object, void* context)
    : object_(object), original_(tableOf(object)), context_(context) {
    static_assert(offsetof(Interception, slots_) == offsetof(Interception, context_) + 3 * sizeof(void*));
    std::copy_n(original_ - header_.size(), header_.size(), header_.begin());
    std::copy_n(original_, slots_.size(), slots_.begin());
    setTable(object_, slots_.data());
}

Interception::~Interception() {
    setTable(object_, original_);
}

void* Interception::findContext(const void* object, size_t slot, const void* function) {
    void* const* table = tableOf(object);
    return table[slot] == function ? table[-3] : nullptr;
}

size_t Interception::findSlot(const void* object, uintptr_t address) {
    for (size_t slot = 0; slot < std::tuple_size_v<decltype(slots_)>; ++slot)
        if (reinterpret_cast<uintptr_t>(tableOf(object)[slot]) == address)
            return slot;
    reject("this OpenCV's Net is not laid out as that of the release which ocl4dnn supports");
}

} // namespace ocl4dnn
