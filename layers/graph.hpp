#pragma once

#include "layers/node.hpp"

#include <atomic>
#include <map>
#include <set>

namespace ocl4dnn {

/// The plugin's layers of one net, in the order that they run, and what Net does with their buffers.
///
/// Net tells a layer nothing about the others. But it asks all of them for their shapes and then finalizes
/// them one after another on one thread, and that run of calls is a set-up.
class Graph : public std::enable_shared_from_this<Graph> {
public:
    static void endSetUp();
    /// Adds a layer to the calling thread's set-up.
    static void enlist(Node& node, cv::InputArrayOfArrays inputs, cv::InputArrayOfArrays outputs);
    /// The net whose layer the calling thread ran last, while it exists.
    static std::shared_ptr<Graph> lastRun();

    /// Net offers fusion, so these layers really are one net and may depend on each other.
    void allowFusion() { allowsFusion_ = true; }
    void noteForward();
    /// Once: fuses the layers, plans them all, and builds their programs in parallel.
    void prepare();
    void dissolve();

    std::vector<Node*> nodes() const;
    /// Whether a layer other than `members` writes to the buffer after step `from`, up to step `to`.
    bool isOverwritten(const void* buffer, int from, int to, const std::vector<Node*>& members) const;
    /// The layer that writes to the buffer next after `step`. Null if that is none of the plugin's, or not known.
    const Node* nextWriter(const void* buffer, int step) const;
    bool isReadTwiceByOneLayer(const Node& producer) const;
    /// Whether none of the plugin's layers writes to the buffer, as for an input of the net.
    bool comesFromTheHost(const void* buffer) const;
    /// Where Net uploads the buffer from and reads it back to. Empty if that is not known.
    cv::Mat hostMemory(const void* buffer) const;
    /// Whether the layer that computes this input of `reader` has further outputs, or may have.
    bool mayHaveSiblings(const Node& reader, size_t input) const;

private:
    struct Buffer {
        cv::Mat memory;
        int blobs;
    };
    struct Write {
        const void* buffer;
        int step;
        /// Otherwise a layer that the plugin does not see, just before this step.
        bool byStepItself;
    };

    void recordWrites(int step, const std::vector<cv::Mat>& inputs, const std::vector<cv::Mat>& outputs);

    std::vector<std::weak_ptr<Node>> nodes_;
    std::map<const void*, Buffer> buffers_;
    std::vector<Write> writes_;
    std::set<const void*> written_;
    bool writesAreKnown_ = true;
    bool allowsFusion_ = false;
    bool prepared_ = false;
    std::atomic<bool> hasRun_{false};
};

} // namespace ocl4dnn
