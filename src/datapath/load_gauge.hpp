// Tells when the packet work is too much for one core. Until then a second thread only costs: it
// must be woken for each batch, and wakes the programs more often.
#pragma once

#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class LoadGauge {
 public:
  bool overloaded() const { return overloaded_; }

  bool wants_reading(TimePoint now) const { return now - read_at_ >= window; }
  // `cpu_time`: what the packet work's threads have used so far, together.
  void read(TimePoint now, Duration cpu_time) {
    // Policy. The same work costs over a tenth more once it is shared.
    const int most_percent = overloaded_ ? 90 : 80;
    overloaded_ = 100 * (cpu_time - cpu_time_) > most_percent * (now - read_at_);
    read_at_ = now;
    cpu_time_ = cpu_time;
  }

 private:
  static constexpr std::chrono::milliseconds window{16};

  TimePoint read_at_;
  Duration cpu_time_{};
  bool overloaded_ = false;
};

}  // namespace usbeth::datapath
