#include "engine/runner.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <exception>
#include <thread>
#include <utility>

#include "host/threads.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::engine {

Runner::Runner(EventLoop& control_loop, AdapterSource& source, const ChipFamily& family, Port& port,
               const Options& options, Events events, std::unique_ptr<EventLoop> engine_loop)
    : events_(std::move(events)),
      loop_(std::move(engine_loop)),
      control_mailbox_(control_loop),
      engine_(*loop_, source, family, port, options, relayed_events()),
      snapshot_(engine_.snapshot()) {}

Events Runner::relayed_events() {
  return {.link_changed =
              [this](const LinkState& link) {
                to_control([this, link] { events_.link_changed(link); });
              },
          .port_thread_wanted =
              [this](bool on) { to_control([this, on] { events_.port_thread_wanted(on); }); },
          .congested = [this] { to_control(events_.congested); }};
}

void Runner::run(const std::function<void()>& control) {
  std::exception_ptr control_failure;
  std::exception_ptr engine_failure;
  running_ = true;
  std::thread thread;
  {
    const SignalsBlocked blocked;
    thread = std::thread([&] {
      pthread_setname_np(pthread_self(), "usbeth-control");
      // It must not compete with the packet work.
      if (::getpriority(PRIO_PROCESS, 0) < 0) ::setpriority(PRIO_PROCESS, 0, 0);
      try {
        control();
      } catch (...) {
        control_failure = std::current_exception();
      }
      engine_mailbox_.post([this] { loop_->stop(); });
    });
  }
  host::reset_scheduling(thread.native_handle());
  try {
    loop_->run();
  } catch (...) {
    engine_failure = std::current_exception();
    to_control([engine_failure] { std::rethrow_exception(engine_failure); });
  }
  thread.join();
  engine_.wait_for_receive_thread();
  running_ = false;
  if (engine_failure) std::rethrow_exception(engine_failure);
  if (control_failure) std::rethrow_exception(control_failure);
}

void Runner::to_engine(std::function<void(Engine&)> command) {
  if (!running_) return command(engine_);
  engine_mailbox_.post([this, command = std::move(command)] {
    engine_.wait_for_receive_thread();
    command(engine_);
  });
}

Snapshot Runner::snapshot() {
  if (!running_) return engine_.snapshot();
  std::unique_lock lock(mutex_);
  // One request at a time, so that they cannot pile up behind a chip that does not answer.
  if (!std::exchange(snapshot_wanted_, true)) {
    engine_mailbox_.post([this] {
      Snapshot fresh = engine_.snapshot();
      const std::scoped_lock publishing(mutex_);
      std::swap(snapshot_, fresh);
      snapshot_wanted_ = false;
      published_.notify_one();
    });
  }
  published_.wait_for(lock, std::chrono::seconds(1), [this] { return !snapshot_wanted_; });
  return snapshot_;
}

}  // namespace usbeth::engine
