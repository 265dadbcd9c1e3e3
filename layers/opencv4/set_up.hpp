#pragma once

#include "layers/opencv4/tracer.hpp"

#include <atomic>
#include <unordered_map>

namespace ocl4dnn {

class LayerState;

/// The plugin's layers of one net, in the order that they run.
///
/// Net asks all layers for their shapes and then finalizes them one after another on one thread, and that run of
/// calls is a set-up. It says which layers share a tracer. Their edges come from the buffers of each forward alone.
class SetUp : public std::enable_shared_from_this<SetUp> {
public:
    static void end();
    /// The calling thread's, which begins if there is none.
    static std::shared_ptr<SetUp> current();
    /// The one whose layer the calling thread ran last, while it exists.
    static std::shared_ptr<SetUp> lastRun();

    /// Returns the layer's position.
    int enlist(LayerState& layer);
    std::vector<LayerState*> layers() const;
    bool isLast(int position) const { return position + 1 == static_cast<int>(layers_.size()); }

    /// Only Net offers fusion, so these layers really are one net, which one thread at a time runs.
    void allowFusion();
    bool allowsFusion() const { return allowsFusion_; }
    void noteForward();

    /// For Net's fusion of a sum, which must be declined where Net would then throw or lose an input.
    bool mayHaveSiblings(const LayerState& reader, size_t input) const;
    bool isReadTwiceByOneLayer(int position) const { return layers_[position].isReadTwice; }
    /// Whether none of the plugin's layers writes to the buffer, as for an input of the net.
    bool comesFromTheHost(const cv::Mat& buffer) const { return lastWriters_.count(buffer.u) == 0; }

    Tracer tracer;

private:
    struct Entry {
        std::weak_ptr<LayerState> layer;
        /// For each input, the position of the last layer to write to its buffer, or -1.
        std::vector<int> writers;
        size_t outputs;
        bool isReadTwice;
    };

    std::vector<Entry> layers_;
    std::unordered_map<const void*, int> lastWriters_;
    std::set<const void*> unwrittenInputs_;
    bool allowsFusion_ = false;
    std::atomic<bool> isOver_{false};
};

} // namespace ocl4dnn
