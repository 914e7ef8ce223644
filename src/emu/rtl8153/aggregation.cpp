#include "emu/rtl8153/aggregation.hpp"

#include <chrono>

namespace usbeth::emu::rtl8153 {

void Aggregation::registers_written() {
  const bool is_told =
      registers_.take(usb::apply_aggregation) && registers_.has(pla::rx_gate_closed);
  if (apply_ == Apply::never) {
    size_ = 14 * 1024;
    timer_ticks_ = 250'000 / 8;
  } else if (apply_ == Apply::at_once) {
    size_ = registers_.get(usb::early_size) * std::size_t{4};
    timer_ticks_ = registers_.get(usb::rx_timer);
  } else if (is_told && (apply_ == Apply::gate_shut || registers_.has(pla::rx_enable))) {
    size_ = registers_.get(usb::early_size) * std::size_t{8};
    timer_ticks_ = registers_.get(usb::later_rx_timer);
  }
}

void Aggregation::fill_in(MacSettings& settings) const {
  if (registers_.has(usb::no_aggregation)) return;
  settings.aggregate_size = size_;
  settings.aggregate_timer = std::chrono::nanoseconds(timer_ticks_ * 8);
}

}  // namespace usbeth::emu::rtl8153
