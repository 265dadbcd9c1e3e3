#pragma once

#include "layers/node.hpp"
#include "ocl4dnn/tuning/tuner.hpp"

namespace ocl4dnn {

/// One or more layers that run as one plan. Each reads the one before, which nobody else does.
///
/// The plan is launched in the forward of the last member that does not run in place. Members before it only
/// hand in their inputs, and members after it find their work done.
class Chain {
public:
    enum class Place { NotRun, Device, Host, InPlace, Constant, Branch };

    /// While one exists, runs on its thread keep their events.
    struct KeepEvents {
        KeepEvents();
        KeepEvents(const KeepEvents&) = delete;
        KeepEvents& operator=(const KeepEvents&) = delete;
        ~KeepEvents();
    };

    explicit Chain(std::vector<Node*> members);

    /// Which input of `reader` is the output of `producer`.
    static size_t inputFrom(const Node& producer, const Node& reader);

    /// Whether kernels cover the members as Net has set them up. Does not touch the device.
    bool canPlan();
    /// Plans from the set-up, and returns the programs to build.
    std::vector<const Program*> planAhead();
    void shareWorkspace(std::shared_ptr<Workspace> workspace) { workspace_ = std::move(workspace); }
    /// Writes the output to memory of the chain's own, which Net cannot hand to another layer.
    void keepOutputAside() { outputAside_ = true; }

    /// Makes this product's kernel compute `branch` too, into `memory`, if it can. See branches.hpp.
    bool tryBranch(Chain& branch, std::shared_ptr<cv::UMat> memory);
    std::vector<const Blob*> inputsInMemory() const;

    /// The forward of one member.
    void visit(const Node& member, const std::vector<cv::UMat>& inputs, std::vector<cv::UMat>& outputs);

    const Node& head() const { return *members_.front(); }
    const std::vector<Node*>& members() const { return members_; }
    /// The members, then those of the branch.
    std::vector<Node*> computedLayers() const;
    /// The chain that computes this one as its branch.
    const Chain* trunk() const { return trunk_; }
    Place place() const { return place_; }
    const std::string& hostReason() const { return hostReason_; }
    const std::optional<Plan>& plan() const { return plan_; }
    const std::vector<Event>& events() const { return events_; }
    TuningTask tuningTask() const;

private:
    /// A blob as a plan depends on it.
    struct Slot {
        Shape shape;
        int depth = CV_32F;
        size_t byteOffset = 0;
        /// False for what is handed over in registers or taken as a constant.
        bool inMemory = true;
    };

    void layOutSlots(size_t headInputs, size_t outputs);
    Tensor tensorOf(size_t slot) const;
    LayerView viewOf(size_t member) const;
    Expr applyFollowers(Expr value) const;
    /// This chain as a function of its trunk's result.
    Expr branchFormula() const;
    void addTo(Plan& plan) const;
    void makePlan();
    /// Everything beside the blobs that the plan was made from.
    void collectState(std::vector<uintptr_t>& state) const;
    bool updateSlots();
    void replaceOutputs(std::vector<cv::UMat>& outputs);
    void serveConstant(std::vector<cv::UMat>& outputs);
    void launch(std::vector<cv::UMat>& outputs);
    void runOnDevice();
    void runOnHost(std::vector<cv::UMat>& outputs);

    std::vector<Node*> members_;
    size_t launcher_ = 0;
    Chain* trunk_ = nullptr;
    Chain* branch_ = nullptr;
    std::shared_ptr<cv::UMat> branchMemory_;
    /// Each member's inputs, then the outputs, then that of the branch.
    std::vector<Slot> slots_;
    std::vector<cv::UMat> blobs_;
    /// Where each member's inputs start; the last entry is where the outputs start.
    std::vector<size_t> firstSlot_;
    std::vector<uintptr_t> plannedState_;
    std::vector<uintptr_t> currentState_;
    /// Held so that no new weights can take the address of those that were planned with.
    std::vector<cv::Mat> plannedWeights_;
    bool planned_ = false;
    bool outputAside_ = false;
    bool hostIsSetUp_ = false;
    const void* context_ = nullptr;
    std::optional<Plan> plan_;
    std::string hostReason_;
    std::vector<cv::UMat> ownOutputs_;
    std::shared_ptr<Workspace> workspace_ = std::make_shared<Workspace>();
    std::vector<Event> events_;
    Place place_ = Place::NotRun;
};

} // namespace ocl4dnn
