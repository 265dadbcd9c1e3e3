#pragma once

#include "layers/opencv4/recording.hpp"
#include "layers/opencv4/watch.hpp"

namespace ocl4dnn {

/// The calls of one forward up to the moment when somebody needs a value. They launch nothing, and leave debts on
/// their outputs' buffers. Closing runs them, and writes the results that are likely to be looked at.
/// It can run again for any other, for as long as it owes one.
class Segment : public std::enable_shared_from_this<Segment> {
public:
    Segment(std::shared_ptr<Recording> recording, std::shared_ptr<Resources> resources);
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    ~Segment();

    bool isOpen() const { return isOpen_; }
    bool isEmpty() const { return length_ == 0; }
    /// It changes when the calls take another way than before.
    const std::shared_ptr<Recording>& recording() const { return recording_; }

    /// False if the segment had to close first. The call then belongs into the next one.
    bool add(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
             const std::vector<cv::UMat>& outputs);
    /// Launches what the last forward did, as far as that needs only the buffers so far and writes none.
    /// The device then works while Net walks through the remaining layers.
    void startEarly();
    void close();
    /// Writes at least what it owes there.
    void pay(Watch& watch, Span span);

private:
    struct Payment {
        Delivery delivery;
        std::shared_ptr<Watch> watch;
        Span span;
    };

    /// What has not been enqueued by now is left to close().
    void stopEarlyStart();
    bool findEdges(const Call& call, const std::vector<cv::UMat>& inputs);
    bool findOwnDebts(int input, const cv::UMat& blob);
    Payment paymentOf(const Debt& debt, Watch& watch) const;
    bool isLikelyWanted(const Payment& payment) const;
    std::vector<cl_mem> sourceHandles() const;
    void run(std::vector<Payment> payments, bool isFirstRun);

    std::shared_ptr<Recording> recording_;
    std::shared_ptr<Resources> resources_;
    size_t length_ = 0;
    bool isOpen_ = true;
    bool hasStarted_ = false;
    std::vector<std::shared_ptr<Contents>> sources_;
    std::vector<std::weak_ptr<Watch>> watches_;
    /// For each result.
    std::vector<int> reads_;
    std::vector<Edge> edges_;
};

} // namespace ocl4dnn
