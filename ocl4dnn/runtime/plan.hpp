#pragma once

#include "ocl4dnn/runtime/device.hpp"
#include "ocl4dnn/runtime/memory.hpp"
#include "ocl4dnn/runtime/program.hpp"
#include "ocl4dnn/runtime/settings.hpp"

#include <array>
#include <deque>
#include <functional>
#include <set>
#include <type_traits>

namespace ocl4dnn {

using Event = std::shared_ptr<std::remove_pointer_t<cl_event>>;

/// One kernel launch. Arguments are added in the kernel's order; a tensor is a pointer followed by an offset.
class Launch {
public:
    Launch(Program program, std::array<size_t, 3> groups, int groupSize);

    /// An empty tensor passes a null pointer.
    Launch& in(const Tensor& tensor);
    Launch& out(const Tensor& tensor);
    Launch& bytes(const void* data, size_t size);
    template <class Value>
    Launch& value(const Value& value) {
        static_assert(std::is_trivially_copyable_v<Value>);
        return bytes(&value, sizeof(Value)); // NOLINT(bugprone-sizeof-expression): a cl_mem is a pointer
    }

private:
    friend class Plan;
    struct Buffer {
        cl_uint position;
        std::shared_ptr<Storage> storage;
        /// Of a constant, which a storage gives up once it is packed.
        cv::UMat memory;
    };
    struct Bytes {
        cl_uint position;
        std::vector<char> data;
    };

    /// Throws Unfit if the device cannot launch it.
    void createKernel(const Device& device);
    void bindConstants();
    void setBuffer(const Buffer& buffer, void* memory) const;
    void bindScratch(const Workspace& workspace) const;
    /// False if a slot is missing.
    bool bindSlots(const std::vector<cl_mem>& slots) const;
    void enqueue(cl_command_queue queue, std::vector<Event>* events) const;

    Program program_;
    std::array<size_t, 3> global_;
    std::array<size_t, 3> local_;
    std::vector<Buffer> buffers_;
    std::vector<Bytes> values_;
    cl_uint argumentCount_ = 0;
    /// What it computes from constants. Such a launch runs once.
    std::shared_ptr<Storage> derives_;
    bool runsOnce_ = false;
    /// Kept between runs: cv::ocl::Kernel would create a kernel, an event and a callback for each.
    std::shared_ptr<std::remove_pointer_t<cl_kernel>> kernel_;
};

/// A choice between kernels for one problem. Candidates are ordered by their estimated time.
struct Choice {
    std::string problem;
    std::vector<std::string> candidates;
    size_t chosen = 0;
    /// Optional: what each estimate was made from, for fitting the costs.
    std::vector<std::string> work;
};

/// The launches that compute one problem. Operators add to it without touching the device; run() enqueues it.
class Plan {
public:
    /// Returns the index of the candidate to use.
    using Chooser = std::function<size_t(const Choice&)>;

    Plan(Device device, Settings settings, Chooser chooser = {});

    const Device& device() const { return device_; }
    const Settings& settings() const { return settings_; }

    /// In bytes. An operator that needs more scratch than its blobs take works in pieces of this size at most.
    size_t largestPiece() const { return std::min(device_.maxAllocation, size_t{256} << 20); }
    Tensor scratch(const Shape& shape, Type type);
    /// Memory for something computed from `source`: once if that is a constant, else on every run.
    /// The shape and the type must tell it from everything else that is derived from the same view.
    Tensor derivedFrom(const Tensor& source, const Shape& shape, Type type);
    /// The launches that `add` adds read only constants, and run once.
    void addOnce(const std::function<void()>& add);
    Launch& launch(Program program, std::array<size_t, 3> groups, int groupSize);
    /// A launch of at least `items` work-items in one dimension.
    Launch& launch(Program program, int items);
    size_t choose(Choice choice);
    const std::string& lastChosen() const { return choices_.back().candidates[choices_.back().chosen]; }
    /// Candidates that choose() passes over.
    std::set<std::string> unfit;

    const std::vector<Choice>& choices() const { return choices_; }
    std::vector<const Program*> programs() const;
    /// How many launches there are so far, those that run once included.
    size_t size() const { return launches_.size(); }
    /// The kernels that each run launches, among the launches from `first` on. Ask before the first run.
    std::vector<std::string> kernelNames(size_t first = 0) const;

    /// Builds the programs and creates the kernels, unless that is done. Throws Unfit before anything has run.
    void build();
    /// Enqueues on the calling thread's queue, from launch `next` up to one that needs a slot which is null, and moves
    /// `next` along. Only the first run allocates, uploads or builds.
    void run(const std::vector<cl_mem>& slots, Workspace& workspace, size_t& next, std::vector<Event>* events);
    /// The same, but it may return at once. Recall the workspace's relay before `next`, this plan or a slot is used.
    void start(const std::vector<cl_mem>& slots, Workspace& workspace, size_t& next);
    void run(const std::vector<cv::UMat>& slots, Workspace& workspace, std::vector<Event>* events = nullptr);

private:
    Tensor reserve(Storage::Kind kind, const Shape& shape, Type type) const;
    void dropComputed();
    void placeScratch();
    void prepare(Workspace& workspace);
    void beginRun(Workspace& workspace);
    bool enqueueNext(const std::vector<cl_mem>& slots, cl_command_queue queue, size_t& next,
                     std::vector<Event>* events) const;

    Device device_;
    Settings settings_;
    Chooser chooser_;
    std::deque<Launch> launches_;
    std::vector<size_t> scratchBytes_;
    std::vector<Choice> choices_;
    bool isBuilt_ = false;
    bool prepared_ = false;
    /// The state of the workspace that the kernels' arguments point into.
    std::pair<const Workspace*, uint64_t> bound_;
};

} // namespace ocl4dnn
