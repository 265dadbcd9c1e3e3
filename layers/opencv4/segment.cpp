#include "layers/opencv4/segment.hpp"

#include <unordered_set>
#include <utility>

namespace ocl4dnn {

Segment::Segment(std::shared_ptr<Recording> recording, std::shared_ptr<Resources> resources)
    : recording_(std::move(recording)), resources_(std::move(resources)) {}

Segment::~Segment() {
    stopEarlyStart();
}

/// Adds edges if all of the blob is owed by this segment, as elements of the blob's type.
bool Segment::findOwnDebts(int input, const cv::UMat& blob) {
    const Span span = Span::of(blob);
    const size_t size = blob.elemSize();
    const size_t before = edges_.size();
    size_t covered = span.begin;
    for (const Debt& debt : Watch::of(blob).debts()) {
        if (!debt.span.overlaps(span))
            continue;
        if (debt.segment.get() != this || debt.span.begin > covered ||
            depthOf(recording_->results()[debt.result].stored) != realDepth(blob.type()))
            break;
        const size_t end = std::min(debt.span.end, span.end);
        edges_.push_back({input, debt.result, -1, static_cast<int>((covered - debt.origin) / size),
                          static_cast<int>((end - covered) / size)});
        covered = end;
    }
    if (covered < span.end)
        edges_.resize(before);
    return covered == span.end;
}

bool Segment::findEdges(const Call& call, const std::vector<cv::UMat>& inputs) {
    edges_.clear();
    for (int input = 0; input < static_cast<int>(inputs.size()) && !call.members[0].adapter->constant; ++input) {
        const cv::UMat& blob = inputs[input];
        if (blob.empty() || findOwnDebts(input, blob))
            continue;
        Watch::of(blob).settle(Span::of(blob));
        if (!isOpen_)
            return false;
        Watch& watch = Watch::of(blob);
        std::shared_ptr<Contents> contents = watch.contents(resources_);
        const size_t source = std::find(sources_.begin(), sources_.end(), contents) - sources_.begin();
        if (source == sources_.size()) {
            sources_.push_back(std::move(contents));
            watches_.push_back(watch.weak_from_this());
        }
        const size_t first = std::min<size_t>(blob.offset / blob.elemSize(), maxElements);
        edges_.push_back({input, -1, static_cast<int>(source), static_cast<int>(first), 0});
    }
    return true;
}

bool Segment::add(const std::shared_ptr<const Call>& call, const std::vector<cv::UMat>& inputs,
                  const std::vector<cv::UMat>& outputs) {
    // Sources that a refused call has left are not the recording's.
    sources_.resize(length_ == 0 ? 0 : recording_->steps()[length_ - 1].sources);
    if (!findEdges(*call, inputs))
        return false;
    const std::vector<Recording::Step>& steps = recording_->steps();
    if (length_ == steps.size()) {
        recording_->append(call, edges_);
    } else if (steps[length_].call != call || steps[length_].edges != edges_) {
        const auto branch = std::make_shared<Recording>(recording_->prefix(length_));
        branch->append(call, edges_);
        stopEarlyStart();
        recording_ = branch;
        hasStarted_ = false;
    }
    ++length_;
    for (const Edge& edge : edges_)
        if (edge.result >= 0)
            ++reads_[edge.result];
    for (const cv::UMat& output : outputs) {
        Watch& watch = Watch::of(output);
        const auto isOwn = [this](const Debt& debt) { return debt.segment.get() == this; };
        if (std::none_of(watch.debts().begin(), watch.debts().end(), isOwn))
            watches_.push_back(watch.weak_from_this());
        watch.owe({Span::of(output), shared_from_this(), static_cast<int>(reads_.size()), output.offset});
        reads_.push_back(0);
    }
    return true;
}

std::vector<cl_mem> Segment::sourceHandles() const {
    std::vector<cl_mem> handles(recording_->steps()[length_ - 1].sources);
    for (size_t i = 0; i < handles.size(); ++i)
        handles[i] = sources_[i]->handle();
    return handles;
}

void Segment::startEarly() {
    Executable* executable = recording_->executable();
    if (executable == nullptr)
        return;
    std::vector<cl_mem> slots = sourceHandles();
    slots.resize(recording_->compiledSlots());
    executable->start(slots, resources_->workspace);
    hasStarted_ = true;
}

void Segment::stopEarlyStart() {
    if (hasStarted_ && isOpen_)
        resources_->workspace.relay.recall();
}

Segment::Payment Segment::paymentOf(const Debt& debt, Watch& watch) const {
    const size_t size = sizeOf(recording_->results()[debt.result].stored);
    const auto elements = [&](size_t bytes) { return static_cast<int>(std::min<size_t>(bytes / size, maxElements)); };
    return {
        {debt.result, elements(debt.span.begin - debt.origin), elements(debt.span.size()), elements(debt.span.begin)},
        watch.shared_from_this(),
        debt.span};
}

// A wrong guess costs a second run or a needless store, and never a wrong value.
bool Segment::isLikelyWanted(const Payment& payment) const {
    const int index = payment.delivery.result;
    const Recording::Result& result = recording_->results()[index];
    const Call& call = *recording_->steps()[result.step].call;
    const int leastReaders = call.hasSoleReader || call.outputs.size() > 1 ? 1 : 2;
    return recording_->demanded.count(index) > 0 ||
           (!result.isTwin && payment.delivery.count == result.value.count() && reads_[index] < leastReaders);
}

void Segment::close() {
    stopEarlyStart();
    if (!std::exchange(isOpen_, false))
        return;
    const std::shared_ptr<Segment> alive = shared_from_this();
    std::vector<Payment> payments;
    std::unordered_set<const Watch*> seen;
    bool staysInDebt = false;
    for (const std::weak_ptr<Watch>& weak : watches_) {
        const std::shared_ptr<Watch> watch = weak.lock();
        if (!watch || !seen.insert(watch.get()).second)
            continue;
        for (const Debt& debt : watch->debts()) {
            if (debt.segment.get() != this)
                continue;
            if (Payment payment = paymentOf(debt, *watch); isLikelyWanted(payment))
                payments.push_back(std::move(payment));
            else
                staysInDebt = true;
        }
    }
    if (!payments.empty())
        run(std::move(payments), true);
    if (!staysInDebt)
        sources_.clear();
    for (const std::shared_ptr<Contents>& source : sources_)
        resources_->spares.reserve(source->bytes());
    for (const std::weak_ptr<Watch>& weak : std::exchange(watches_, {}))
        if (const std::shared_ptr<Watch> watch = weak.lock())
            watch->review();
}

void Segment::pay(Watch& watch, Span span) {
    std::vector<Payment> payments;
    for (const Debt& debt : watch.debts()) {
        if (debt.segment.get() == this && debt.span.overlaps(span)) {
            recording_->demanded.insert(debt.result);
            payments.push_back(paymentOf(debt, watch));
        }
    }
    isOpen_ ? close() : run(std::move(payments), false);
}

void Segment::run(std::vector<Payment> payments, bool isFirstRun) {
    // The caller keeps its own queue where it can, so that what it does next comes after this.
    std::optional<cv::ocl::OpenCLExecutionContextScope> scope;
    if (cv::ocl::Context::getDefault().ptr() != resources_->context.getContext().ptr())
        scope.emplace(resources_->context);
    std::sort(payments.begin(), payments.end(),
              [](const Payment& a, const Payment& b) { return a.delivery < b.delivery; });
    std::vector<Delivery> deliveries(payments.size());
    std::transform(payments.begin(), payments.end(), deliveries.begin(), [](const Payment& p) { return p.delivery; });
    const bool resumes = isFirstRun && hasStarted_ && recording_->isCompiledFor(length_, deliveries);
    const std::unique_ptr<Executable> once = isFirstRun ? nullptr : recording_->compile(length_, deliveries);
    Executable& executable = once ? *once : recording_->executableFor(length_, deliveries);
    try {
        std::vector<cl_mem> targets;
        targets.reserve(payments.size());
        // A single layer may write over its input, as its caller meant it to.
        const bool mayOverwrite = length_ == 1 && reads_.size() == payments.size();
        const std::vector<std::shared_ptr<Contents>> none;
        for (const Payment& payment : payments)
            targets.push_back(payment.watch->prepareWrite(mayOverwrite ? sources_ : none));
        std::vector<cl_mem> slots = sourceHandles();
        slots.insert(slots.end(), targets.begin(), targets.end());
        executable.finish(slots, resources_->workspace, resumes);
    } catch (const cv::Exception& error) {
        recording_->blame(error, length_, INT_MAX);
    }
    for (const Payment& payment : payments)
        payment.watch->forgive(payment.span);
    if (scope)
        cv::ocl::finish();
}

} // namespace ocl4dnn
