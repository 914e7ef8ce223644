// EventLoop on Boost.Asio. A pending wait holds its state by shared_ptr, so that the owner may
// go away at any time, and takes its memory from a pool, so that waiting allocates nothing.
#include <utility>  // Boost 1.74 uses std::exchange without including it

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory_resource>

#include "usbeth/event_loop.hpp"

namespace usbeth {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;

template <typename Function>
struct Pooled {
  using allocator_type = std::pmr::polymorphic_allocator<std::byte>;
  allocator_type get_allocator() const noexcept { return pool; }
  void operator()(const error_code& error) { function(error); }

  std::pmr::memory_resource* pool;
  Function function;
};

template <typename Function>
Pooled<Function> pooled(std::pmr::memory_resource& pool, Function function) {
  return {&pool, std::move(function)};
}

class DescriptorWatch final : public EventLoop::Watch {
 public:
  DescriptorWatch(asio::io_context& context, std::pmr::memory_resource& pool, int fd,
                  EventLoop::Ready ready, EventLoop::Callback callback)
      : state_(new State{{context.get_executor(), fd}, pool, ready, std::move(callback)}) {
    arm(state_);
  }
  ~DescriptorWatch() override {
    state_->enabled = false;
    state_->descriptor.release();
  }

  void set_enabled(bool enabled) override {
    state_->enabled = enabled;
    arm(state_);
  }

 private:
  using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
  struct State {
    Descriptor descriptor;
    std::pmr::memory_resource& pool;
    EventLoop::Ready ready;
    EventLoop::Callback callback;
    bool enabled = true;
    bool waiting = false;
  };

  static void arm(const std::shared_ptr<State>& state) {
    if (!state->enabled || state->waiting) return;
    state->waiting = true;
    const auto type =
        state->ready == EventLoop::Ready::read ? Descriptor::wait_read : Descriptor::wait_write;
    state->descriptor.async_wait(type, pooled(state->pool, [state](const error_code&) {
                                   state->waiting = false;
                                   if (state->enabled) state->callback();
                                   arm(state);
                                 }));
  }

  std::shared_ptr<State> state_;
};

class SignalWatch final : public EventLoop::Watch {
 public:
  SignalWatch(asio::io_context& context, std::initializer_list<int> signals,
              std::function<void(int)> callback)
      : state_(new State{asio::signal_set(context), std::move(callback)}) {
    for (const int signal : signals) state_->set.add(signal);
    arm(state_);
  }
  ~SignalWatch() override {
    state_->alive = false;
    error_code ignored;
    state_->set.clear(ignored);   // NOLINT(bugprone-unused-return-value)
    state_->set.cancel(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  // A disabled watch swallows its signals.
  void set_enabled(bool enabled) override { state_->enabled = enabled; }

 private:
  struct State {
    asio::signal_set set;
    std::function<void(int)> callback;
    bool enabled = true;
    bool alive = true;
  };

  static void arm(const std::shared_ptr<State>& state) {
    state->set.async_wait([state](const error_code& error, int signal) {
      if (!error && state->alive && state->enabled) state->callback(signal);
      if (state->alive) arm(state);
    });
  }

  std::shared_ptr<State> state_;
};

class AsioTimer final : public EventLoop::Timer {
 public:
  AsioTimer(asio::io_context& context, std::pmr::memory_resource& pool,
            EventLoop::Callback callback)
      : pool_(pool), state_(new State{Waitable(context.get_executor()), std::move(callback)}) {}
  ~AsioTimer() override { ++state_->generation; }

  void start(Duration delay) override {
    state_->timer.expires_after(delay);
    // An expired wait cannot be cancelled, so the generation identifies a stale one.
    state_->timer.async_wait(pooled(pool_, [weak = std::weak_ptr(state_),
                                            generation = ++state_->generation](const error_code&) {
      const auto state = weak.lock();
      if (state && state->generation == generation) state->callback();
    }));
  }

  void cancel() override {
    ++state_->generation;
    state_->timer.cancel();
  }

 private:
  using Waitable = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
  struct State {
    Waitable timer;
    EventLoop::Callback callback;
    std::uint64_t generation = 0;
  };

  std::pmr::memory_resource& pool_;
  std::shared_ptr<State> state_;
};

class AsioLoop final : public EventLoop {
 public:
  std::unique_ptr<Watch> watch(int fd, Ready ready, Callback callback) override {
    return std::make_unique<DescriptorWatch>(context_, pool_, fd, ready, std::move(callback));
  }
  std::unique_ptr<Watch> watch_signals(std::initializer_list<int> signals,
                                       std::function<void(int)> callback) override {
    return std::make_unique<SignalWatch>(context_, signals, std::move(callback));
  }
  std::unique_ptr<Timer> timer(Callback callback) override {
    return std::make_unique<AsioTimer>(context_, pool_, std::move(callback));
  }
  TimePoint now() const override { return Clock::now(); }

  void run() override {
    context_.restart();
    context_.run();
  }
  void stop() override { context_.stop(); }

 private:
  std::pmr::unsynchronized_pool_resource pool_;
  asio::io_context context_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
};

}  // namespace

std::unique_ptr<EventLoop> make_event_loop() { return std::make_unique<AsioLoop>(); }

}  // namespace usbeth
