// Something that the chip takes a while to do. Nobody has published how long, so it lasts until
// the host's second look, or for as long as Linux would wait. A driver must poll, or wait that out.
#pragma once

#include <optional>
#include <utility>

#include "usbeth/event_loop.hpp"

namespace usbeth::emu::rtl8153 {

class Wait {
 public:
  explicit Wait(Duration longest) : longest_(longest) {}

  void start(TimePoint now) {
    end_ = now + longest_;
    was_polled_ = false;
  }
  void poll() {
    if (std::exchange(was_polled_, true)) end_.reset();
  }
  bool lasts(TimePoint now) const { return end_ && now < *end_; }

 private:
  Duration longest_;
  std::optional<TimePoint> end_;
  bool was_polled_ = false;
};

}  // namespace usbeth::emu::rtl8153
