// Distinguishes a forgotten bring-up step from one that a driver is just about to take. Correct
// drivers leave transfers queued while they stop the chip for a moment, or catch up with a new
// link.
#pragma once

#include <chrono>
#include <optional>

#include "usbeth/event_loop.hpp"

namespace usbeth::emu {

class GracePeriod {
 public:
  // Twice the interval of drivers that poll for the link.
  static constexpr std::chrono::seconds length{2};

  // Notes traffic that was refused, and tells whether that has gone on for too long.
  bool refused(TimePoint now) {
    if (!since_) since_ = now;
    return now - *since_ >= length;
  }

  void reset() { since_.reset(); }

 private:
  std::optional<TimePoint> since_;
};

}  // namespace usbeth::emu
