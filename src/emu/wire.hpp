// One direction of the cable, with the frames that wait to cross it.
//
// A frame starts when it has been queued and the wire is free, and its length sets how long it
// takes. Those times are computed, not observed, so a caller that comes late loses no wire time.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

#include "emu/frame_queue.hpp"
#include "emu/packet.hpp"

namespace usbeth::emu {

class Wire {
 public:
  static constexpr std::chrono::microseconds batch{100};

  // In Mbit/s; 0 is unpaced.
  void set_rate(unsigned rate) { rate_ = rate; }

  FrameQueue& queue() { return queue_; }
  const FrameQueue& queue() const { return queue_; }

  // What the backlog occupies on the wire.
  std::size_t backlog_bytes() const { return queue_.bytes() + queue_.frames() * frame_overhead; }

  // When the first frame has crossed.
  TimePoint front_arrival() const {
    return start() + time_for(queue_.front().size() + frame_overhead);
  }

  bool has_arrival(TimePoint now) const { return !queue_.empty() && front_arrival() <= now; }

  void pop() {
    free_at_ = front_arrival();
    queue_.pop();
  }

  // Nothing has started before this time.
  void hold_until(TimePoint time) { free_at_ = std::max(free_at_, time); }
  void release(TimePoint now) { free_at_ = std::min(free_at_, now); }

  // When to run next: at the arrival of a lone frame, or after a batch of a stream.
  std::optional<TimePoint> deadline() const {
    if (queue_.empty()) return std::nullopt;
    return std::min(front_arrival() + batch, start() + time_for(backlog_bytes()));
  }

 private:
  static constexpr std::size_t frame_overhead = 8 + fcs_size + 12;  // preamble, FCS, gap

  TimePoint start() const { return std::max(free_at_, queue_.front_time()); }

  // Rounded up, so that the wire is never faster than its rate.
  Duration time_for(std::size_t bytes) const {
    return std::chrono::nanoseconds(rate_ == 0 ? 0
                                               : (std::uint64_t{bytes} * 8000 + rate_ - 1) / rate_);
  }

  FrameQueue queue_;
  TimePoint free_at_;
  unsigned rate_ = 0;
};

inline std::optional<TimePoint> earliest(std::optional<TimePoint> a, std::optional<TimePoint> b) {
  return !a || (b && *b < *a) ? b : a;
}

}  // namespace usbeth::emu
