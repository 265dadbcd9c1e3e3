#pragma once

#include "ocl4dnn/runtime/device.hpp"
#include "ocl4dnn/runtime/program.hpp"
#include "ocl4dnn/runtime/settings.hpp"

#include <array>
#include <deque>
#include <functional>
#include <type_traits>

namespace ocl4dnn {

/// Scratch buffers that the plans of one net take turns to use.
using Workspace = std::vector<cv::UMat>;

using Event = std::shared_ptr<std::remove_pointer_t<cl_event>>;
using OwnedBuffer = std::unique_ptr<std::remove_pointer_t<cl_mem>, decltype(&clReleaseMemObject)>;

/// The calling thread's.
cl_command_queue currentQueue();

/// A row of exactly this many bytes; past 2 GiB, the row shows only the buffer's start.
/// cv::UMat's own allocator would round the size up, and fall back to the host without a word.
cv::UMat allocateOnDevice(size_t bytes);
bool isOnDevice(const cv::UMat& array);

/// One kernel launch. Arguments are added in the kernel's order; a tensor is a pointer followed by an offset.
class Launch {
public:
    Launch(Program program, std::array<size_t, 3> groups, int groupSize);

    /// An empty tensor passes a null pointer.
    Launch& in(const Tensor& tensor) { return addTensor(tensor, cv::ACCESS_READ); }
    Launch& out(const Tensor& tensor) { return addTensor(tensor, cv::ACCESS_RW); }
    Launch& bytes(const void* data, size_t size);
    template <class Value>
    Launch& value(const Value& value) {
        static_assert(std::is_trivially_copyable_v<Value>);
        return bytes(&value, sizeof value);
    }

private:
    friend class Plan;
    struct Buffer {
        cl_uint position;
        std::shared_ptr<Storage> storage;
        cv::AccessFlag access;
    };
    struct Bytes {
        cl_uint position;
        std::vector<char> data;
    };

    Launch& addTensor(const Tensor& tensor, cv::AccessFlag access);
    bool runsOnce() const;
    void createKernel();

    Program program_;
    std::array<size_t, 3> global_;
    std::array<size_t, 3> local_;
    std::vector<Buffer> buffers_;
    std::vector<Bytes> values_;
    cl_uint argumentCount_ = 0;
    /// Kept between runs: cv::ocl::Kernel would create a kernel, an event and a callback for each.
    std::shared_ptr<std::remove_pointer_t<cl_kernel>> kernel_;
};

/// A choice between kernels for one problem. Candidates are ordered by their estimated time.
struct Choice {
    std::string problem;
    std::vector<std::string> candidates;
    size_t chosen = 0;
};

/// The launches that compute one problem. Operators add to it without touching the device; run() enqueues it.
class Plan {
public:
    /// Returns the index of the candidate to use.
    using Chooser = std::function<size_t(const Choice&)>;

    Plan(Device device, Settings settings, Chooser chooser = {});

    const Device& device() const { return device_; }
    const Settings& settings() const { return settings_; }

    Tensor scratch(const Shape& shape, Type type);
    /// Memory for something computed from `source`: once if that is a constant, else on every run.
    Tensor derivedFrom(const Tensor& source, const Shape& shape, Type type);
    Launch& launch(Program program, std::array<size_t, 3> groups, int groupSize);
    /// A launch of at least `items` work-items in one dimension.
    Launch& launch(Program program, int items);
    size_t choose(Choice choice);

    const std::vector<Choice>& choices() const { return choices_; }
    std::vector<const Program*> programs() const;
    /// The kernels that each run launches.
    std::vector<std::string> kernelNames() const;

    /// Enqueues on the calling thread's queue. Only the first run allocates, uploads or builds.
    void run(const std::vector<cv::UMat>& slots, Workspace& workspace, std::vector<Event>* events = nullptr);

private:
    Tensor reserve(Storage::Kind kind, const Shape& shape, Type type) const;
    void prepare(Workspace& workspace);
    void growWorkspace(Workspace& workspace) const;
    static void enqueue(Launch& launch, const std::vector<cv::UMat>& slots, const Workspace& workspace,
                        std::vector<Event>* events);

    Device device_;
    Settings settings_;
    Chooser chooser_;
    std::deque<Launch> launches_;
    std::vector<size_t> scratchBytes_;
    std::vector<Choice> choices_;
    bool prepared_ = false;
};

} // namespace ocl4dnn
