// Something that the chip takes a while to do. Nobody has published how long, so it lasts until
// the host's second look, or for as long as Linux would wait. A driver must poll, or wait that out.
#pragma once

#include <optional>

#include "usbeth/event_loop.hpp"

namespace usbeth::emu::rtl8153 {

class Wait {
 public:
  explicit Wait(Duration longest, int looks = 2) : longest_(longest), looks_(looks) {}

  void start(TimePoint now) {
    end_ = now + longest_;
    polls_ = 0;
  }
  void poll() {
    if (end_ && ++polls_ == looks_) end_.reset();
  }
  bool lasts(TimePoint now) const { return end_ && now < *end_; }

 private:
  Duration longest_;
  int looks_;
  std::optional<TimePoint> end_;
  int polls_ = 0;
};

}  // namespace usbeth::emu::rtl8153
