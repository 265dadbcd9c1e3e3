#pragma once

#include <functional>
#include <memory>

namespace ocl4dnn {

/// Steps that another thread takes over, so that the calling one can go on. Enqueuing is the largest cost of a small
/// net, and OpenCV's own walk through the layers the second largest.
class Relay {
public:
    Relay() = default;
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay() { recall(); }

    /// Calls `step` until it returns false, never twice at once. The caller does so itself until the other thread is
    /// awake, so nothing waits for a busy host. A step that throws over there ends the relay without a word.
    void start(std::function<bool()> step);
    /// Returns once no step is running and none will. It does not take the remaining ones.
    void recall();

    struct Race;

private:
    std::shared_ptr<Race> race_;
};

} // namespace ocl4dnn
