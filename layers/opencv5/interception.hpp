#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <unwind.h>

namespace ocl4dnn {

/// Overrides virtual functions of one object, for its own lifetime, by giving the object a copy of its class's table.
/// OpenCV 5 has no other way in: its passes recognise layers by classes that it does not export, and its nets drop an
/// OpenCL target. This relies on the Itanium C++ ABI, where a member function takes the object as its first argument.
class Interception {
public:
    Interception(void* object, void* context);
    Interception(const Interception&) = delete;
    Interception& operator=(const Interception&) = delete;
    ~Interception();

    template <class Function>
    void replace(size_t slot, Function* function) {
        slots_.at(slot) = reinterpret_cast<void*>(function);
    }
    template <class Function>
    Function* original(size_t slot) const {
        return reinterpret_cast<Function*>(original_[slot]);
    }

    /// The context of an object that has `function` in that slot, or else null.
    template <class Context, class Function>
    static Context* contextOf(const void* object, size_t slot, Function* function) {
        return static_cast<Context*>(findContext(object, slot, reinterpret_cast<void*>(function)));
    }

    /// For a virtual function.
    template <class Member>
    static size_t slotOf(Member member) {
        return firstWordOf(member) / sizeof(void*);
    }
    /// For one that is virtual in OpenCV, but declared here as an ordinary member.
    template <class Member>
    static size_t slotOf(const void* object, Member member) {
        return findSlot(object, firstWordOf(member));
    }
    /// Whether a return address is one of this ordinary member's.
    template <class Member>
    static bool liesIn(void* address, Member member) {
        return reinterpret_cast<uintptr_t>(_Unwind_FindEnclosingFunction(address)) == firstWordOf(member);
    }

private:
    template <class Member>
    static uintptr_t firstWordOf(Member member) {
        uintptr_t word = 0;
        std::memcpy(&word, &member, sizeof(word));
        return word;
    }
    static void* findContext(const void* object, size_t slot, const void* function);
    static size_t findSlot(const void* object, uintptr_t address);

    void* object_;
    void* const* original_;
    void* context_;
    /// The offset to the whole object, and the type.
    std::array<void*, 2> header_{};
    /// A table does not tell its length. This is more than any layer has, and the rest is never read.
    std::array<void*, 64> slots_{};
};

} // namespace ocl4dnn
