// The loop of one thread. Everything here is for that thread alone; see base/mailbox.hpp.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>

namespace usbeth {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;

// Watches and timers must not outlive their loop. Their callback never runs after they are
// destroyed, and they may be destroyed from within it.
class EventLoop {
 public:
  using Callback = std::function<void()>;
  enum class Ready { read, write };

  class Watch {
   public:
    virtual ~Watch() = default;
    virtual void set_enabled(bool enabled) = 0;
  };

  class Timer {
   public:
    virtual ~Timer() = default;
    // Fires once. Starting again replaces the earlier deadline.
    virtual void start(Duration delay) = 0;
    virtual void cancel() = 0;
  };

  virtual ~EventLoop() = default;

  // Calls back for as long as the descriptor is ready or in error. Starts enabled. The caller
  // keeps the descriptor open while the watch lives, and has at most one watch on it.
  virtual std::unique_ptr<Watch> watch(int fd, Ready ready, Callback callback) = 0;
  virtual std::unique_ptr<Watch> watch_signals(std::initializer_list<int> signals,
                                               std::function<void(int)> callback) = 0;
  virtual std::unique_ptr<Timer> timer(Callback callback) = 0;
  virtual TimePoint now() const = 0;
  // What the calling thread has used so far.
  virtual Duration cpu_time() const;
  // While it is on, the loop spins where it would sleep, if it can.
  virtual void set_busy_poll(bool /*on*/) {}

  // Runs until stop(). An exception from a callback comes out of run().
  virtual void run() = 0;
  virtual void stop() = 0;
};

// The usual loop, on Boost.Asio.
std::unique_ptr<EventLoop> make_event_loop();
// The engine's loop. It makes one system call for each event, but watches no signals, and run()
// returns only after stop().
std::unique_ptr<EventLoop> make_packet_loop();

}  // namespace usbeth
