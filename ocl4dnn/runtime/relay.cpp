#include "ocl4dnn/runtime/relay.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace ocl4dnn {

struct Relay::Race {
    enum class State { Offered, Awake, HandedOver, Recalled, Over };

    std::function<bool()> step;
    std::atomic<State> state{State::Offered};

    bool move(State from, State to) { return state.compare_exchange_strong(from, to); }

    void takeOver() {
        if (!move(State::Offered, State::Awake))
            return;
        while (state == State::Awake)
            std::this_thread::yield();
        try {
            while (state == State::HandedOver && step()) {
            }
        } catch (...) { // NOLINT(bugprone-empty-catch): the caller meets the failure when it repeats the step
        }
        state = State::Over;
    }
};

namespace {

/// One for each thread that runs nets. It is detached, since the child of a fork could not join it.
class Runner {
public:
    Runner() {
        std::thread([mailbox = mailbox_] {
            while (const std::shared_ptr<Relay::Race> race = mailbox->take())
                race->takeOver();
        }).detach();
    }
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() { offer(nullptr); }

    /// Null ends the thread.
    void offer(std::shared_ptr<Relay::Race> race) {
        {
            const std::lock_guard lock(mailbox_->mutex);
            mailbox_->race = std::move(race);
            mailbox_->isFull = true;
        }
        mailbox_->filled.notify_one();
    }

private:
    struct Mailbox {
        std::mutex mutex;
        std::condition_variable filled;
        std::shared_ptr<Relay::Race> race;
        bool isFull = false;

        std::shared_ptr<Relay::Race> take() {
            std::unique_lock lock(mutex);
            filled.wait(lock, [this] { return std::exchange(isFull, false); });
            return std::move(race);
        }
    };

    std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
};

} // namespace

void Relay::start(std::function<bool()> step) {
    thread_local Runner runner;
    recall();
    const auto race = std::make_shared<Race>();
    race->step = std::move(step);
    runner.offer(race);
    const auto withdraw = [&] {
        race->state = Race::State::Over;
        race->step = nullptr;
    };
    try {
        do {
            if (!race->step())
                return withdraw();
        } while (!race->move(Race::State::Awake, Race::State::HandedOver));
    } catch (...) {
        withdraw();
        throw;
    }
    race_ = race;
}

void Relay::recall() {
    const std::shared_ptr<Race> race = std::move(race_);
    if (!race)
        return;
    race->move(Race::State::HandedOver, Race::State::Recalled);
    while (race->state != Race::State::Over)
        std::this_thread::yield();
    race->step = nullptr;
}

} // namespace ocl4dnn
