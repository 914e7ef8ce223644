// From the host to the far end. A bulk-OUT transfer completes when the FIFO has taken all of it,
// and the FIFO drains at the wire's rate, so a slow wire holds the host back and loses nothing.
#pragma once

#include "emu/chip_model.hpp"
#include "emu/core.hpp"
#include "emu/endpoint.hpp"
#include "emu/far_end.hpp"
#include "emu/grace_period.hpp"

namespace usbeth::emu {

class Transmitter {
 public:
  Transmitter(Core& core, const MacSettings& settings, FarEnd& far_end, Endpoint& endpoint)
      : core_(core), settings_(settings), far_end_(far_end), endpoint_(endpoint) {}

  void link_changed(unsigned wire_rate);
  void settings_changed();
  // The endpoint was reset, as by a new driver. The last driver's bring-up no longer counts.
  void restart();
  // The far end's PAUSE frames hold the wire until that time, or no longer.
  void set_pause(std::optional<TimePoint> until);
  void advance();
  std::optional<TimePoint> deadline() const;

 private:
  void drain();
  void accept(const Request& request);

  Core& core_;
  const MacSettings& settings_;
  FarEnd& far_end_;
  Endpoint& endpoint_;

  GracePeriod grace_period_;
  bool was_ready_ = false;
  bool paused_ = false;
  bool has_more_ = false;
};

}  // namespace usbeth::emu
