// The board's clock, in memory that QEMU, the lab and the far ends' programs share. Only QEMU's
// scheduler sets it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace usbeth::lab {

// The variable that holds the memory's System V id.
inline constexpr const char* clock_variable = "USBETH_BOARD_CLOCK";

class BoardClock {
 public:
  using Time = std::chrono::nanoseconds;

  // Times of the host are CLOCK_MONOTONIC's, which the board's clock equals at the start.
  BoardClock(Time host_now, Time host_date) : start_(host_now), date_offset_(host_date - host_now) {
    run(host_now, host_now);
  }

  Time start() const { return start_; }
  // Added to the board's time, it gives CLOCK_REALTIME.
  Time date_offset() const { return date_offset_; }

  // `host_now` is a function, so that the host's clock is not read while this one is stopped.
  template <typename HostNow>
  Time now(HostNow host_now) const {
    const std::int64_t state = state_;
    return (state & running) != 0 ? host_now() - Time(state >> 1) : Time(state >> 1);
  }

  void stand_at(Time time) { state_.store(time.count() * 2, std::memory_order_release); }
  // From that time on, at the host's pace.
  void run(Time from, Time host_now) { state_ = (host_now - from).count() * 2 + running; }

 private:
  static constexpr std::int64_t running = 1;

  Time start_;
  Time date_offset_;
  // One word, so that readers need no lock: the time while the clock is stopped, or how far it is
  // behind the host's while it runs.
  std::atomic<std::int64_t> state_;
};

}  // namespace usbeth::lab
