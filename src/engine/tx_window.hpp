// How many bytes may be in flight. They have left the fair queue, so there should be just enough to
// keep the adapter busy. The link's speed sets the maximum, but PAUSE frames, USB 2 or a slow bus
// may let far less through, so the window follows the rate at which URBs complete.
// Of the window, only as much is used as lasts until the next chance to send.
#pragma once

#include <cstddef>
#include <cstdint>

#include "usbeth/event_loop.hpp"

namespace usbeth::engine {

class TxWindow {
 public:
  void reset(unsigned link_mbit);
  std::size_t bytes() const { return bytes_; }
  // What the adapter takes in that time, as last measured.
  std::size_t bytes_in(std::chrono::microseconds time) const {
    return static_cast<std::size_t>(static_cast<std::int64_t>(measured_bytes_) * time /
                                    window_time);
  }
  // No more URBs are submitted once so much is in flight.
  std::size_t limit() const;

  void completed(std::size_t length) { completed_ += length; }
  // Before each chance to send. `idle`: nothing is in flight. `backlog`: more than a URB waits.
  void observe(bool idle, bool backlog, TimePoint now);

 private:
  static constexpr std::chrono::milliseconds window_time{2};  // policy

  std::size_t least_ = 0;
  std::size_t most_ = 0;
  std::size_t bytes_ = 0;
  std::size_t measured_bytes_ = 0;  // in `window_time`; `bytes_` without its lower limit
  std::size_t completed_ = 0;
  TimePoint busy_since_;
  TimePoint last_chance_;
  Duration longest_gap_{};  // between two recent chances
};

}  // namespace usbeth::engine
