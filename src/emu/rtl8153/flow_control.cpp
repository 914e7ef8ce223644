#include "emu/rtl8153/flow_control.hpp"

#include <chrono>
#include <utility>

namespace usbeth::emu::rtl8153 {

void FlowControl::registers_written() {
  constexpr std::chrono::milliseconds shortest_task_stop{1};
  if (!revision_.has(feature::sticky_pause)) return;

  const bool enabled = registers_.has(pla::tx_enable) && registers_.has(pla::rx_enable) &&
                       registers_.has(usb::in_buffer_running);
  if (std::exchange(was_enabled_, enabled) && !enabled) {
    is_stuck_ = is_stuck_ || core_.owes_pause_release();
    levels_were_zero_ =
        registers_.get(pla::pause_level) == 0 && registers_.get(pla::release_level) == 0;
  }

  if (!registers_.has(usb::flow_control_task)) {
    if (!task_stopped_at_) task_stopped_at_ = core_.now;
  } else if (const auto since = std::exchange(task_stopped_at_, std::nullopt)) {
    if (levels_were_zero_ && core_.now - *since >= shortest_task_stop) is_stuck_ = false;
  }
}

bool FlowControl::works() const {
  return !is_stuck_ &&
         (!revision_.has(feature::pause_levels) || registers_.get(pla::pause_level) != 0);
}

}  // namespace usbeth::emu::rtl8153
