#include "emu/rtl8153/bring_up.hpp"

#include <algorithm>
#include <array>

namespace usbeth::emu::rtl8153 {
namespace {

// What a step's field must hold: the one value that all drivers write, or anything but its
// power-on value where they differ.
struct Goal {
  std::uint32_t value;
  bool is_wanted;

  std::uint32_t power_on() const { return is_wanted ? ~value : value; }
  bool is_met_by(std::uint32_t found) const { return (found == value) == is_wanted; }
};
constexpr Goal equal_to(std::uint32_t value) { return {value, true}; }
constexpr Goal other_than(std::uint32_t value) { return {value, false}; }
constexpr Goal zero = equal_to(0);

// Most goals must stay met; a driver may undo the others afterwards.
struct Step {
  unsigned chips;
  Field field;
  Goal goal;
  std::string_view instruction;
  bool may_be_undone = false;
};

constexpr bool undoable = true;

constexpr Field in_pla(Address address, std::uint32_t mask) { return {pla_space | address, mask}; }

// clang-format off
constexpr auto steps = std::to_array<Step>({
    {chip::a, {0xd490, 0xffffffff}, zero, "turn U1 and U2 off for the set-up (USB 0xd490)", undoable},
    {chip::a, {0xd494, 0xffff}, zero, "clear all six bytes at USB 0xd490 for the set-up", undoable},
    {chip::b | chip::c, {0xcfd8, 0x01}, zero, "turn U1 and U2 off for the set-up (USB 0xcfd8)", undoable},
    {chip::c, {0xcbf0, 0x02}, equal_to(0x02), "turn SPI off (USB 0xcbf0)"},
    {chip::c, in_pla(0xe820, 0x0100), equal_to(0x0100), "set bit 8 of PLA 0xe820"},
    {chip::any, {0xb460, 0x01}, zero, "turn U2P3 off for the set-up (USB 0xb460)", undoable},
    {chip::a1 | chip::a2, {0xb460, 0x01}, zero, "leave U2P3 off on this step of the chip (USB 0xb460)"},
    {chip::a2, {0xb428, 0x3ffe}, equal_to(96 << 1), "set the USB PHY's power-down timing (USB 0xb428)"},
    {chip::a2, {0xb41e, 0x03}, equal_to(0x03), "set up the USB PHY (USB 0xb41e)"},
    {chip::a3, in_pla(0xc0b0, 0x02), zero, "turn ECM-mode ALDPS off (PLA 0xc0b0)"},
    {chip::a3 | chip::a4, {0xb464, 0x01}, zero, "set dynamic burst to match USB 0xcfc0 (USB 0xb464)"},
    {chip::a, {0xb466, 0x01}, equal_to(0x01), "turn on endpoint flow control (USB 0xb466)"},
    {chip::a, {0xe43c, 0x01}, zero, "stop the watchdog (USB 0xe43c)"},
    {chip::a, in_pla(0xdd92, 0x0700), zero, "set the LED mode (PLA 0xdd92)"},
    {chip::a, {0xd41a, 0xf7}, equal_to(0x36), "set the link power timer (USB 0xd41a)"},
    {chip::a, {0xd824, 0xf900}, equal_to(0xa100), "set the analogue sensitivity (USB 0xd824)"},
    {chip::a, {0xcbf8, 0xffff}, equal_to(1), "set the connect timer (USB 0xcbf8)"},
    {chip::b | chip::c, {0xcbfc, 0xffff}, equal_to(0x0fff), "set the timer at USB 0xcbfc"},
    {chip::b | chip::c, {0xd4da, 0xffff}, equal_to(500), "set the link power idle time (USB 0xd4da)"},
    {chip::any, {0xd80a, 0x01}, zero, "turn power cut off (USB 0xd80a)"},
    {chip::a, {0xd80a, 0x08}, zero, "turn the second phase of power cut off (USB 0xd80a)"},
    {chip::any, {0xd406, 0x80}, zero, "set up receive aggregation (USB 0xd406)"},
    {chip::any, pla::rx_gate_closed, equal_to(0x08), "close the receive gate for the set-up (PLA 0xe85a)", undoable},
    {chip::any, pla::out_of_band, zero, "leave out-of-band mode (PLA 0xe84f)"},
    {chip::any, pla::fifo_lent, zero, "take the FIFO back from the MCU (PLA 0xe8de)"},
    {chip::a | chip::b, in_pla(0xe610, 0x80), equal_to(0x80), "select the automatic FIFO (PLA 0xe610)"},
    // These three start as the kernel's driver leaves them for out-of-band mode.
    {chip::any, in_pla(0xc0a0, 0xffffffff), other_than(0x01800003), "set the RX FIFO threshold (PLA 0xc0a0)"},
    {chip::any, in_pla(0xc0a4, 0xffff), other_than(0x004a), "set the RX FIFO threshold (PLA 0xc0a4)"},
    {chip::any, in_pla(0xc0a8, 0xffff), other_than(0x005a), "set the RX FIFO threshold (PLA 0xc0a8)"},
    {chip::any, in_pla(0xe618, 0xffffffff), other_than(0), "set the TX FIFO threshold (PLA 0xe618)"},
    {chip::any, usb::early_size, other_than(0), "write the early size (USB 0xd42e)", undoable},
    // A timer of 0 is a possible choice, but not one of 8 ns.
    {chip::any, usb::rx_timer, other_than(1), "write the receive timer (USB 0xd42c)", undoable},
    {chip::b | chip::c, usb::later_rx_timer, other_than(1), "write the receive timer (USB 0xd432)", undoable},
});
// clang-format on
static_assert(steps.size() <= 64);

bool holds(const Step& step, const Registers& registers) {
  return step.goal.is_met_by(registers.get(step.field));
}

}  // namespace

BringUp::BringUp(Registers& registers, unsigned chip) : registers_(registers), chip_(chip) {
  for (const Step& step : steps) {
    if ((step.chips & chip) != 0) registers.put(step.field, step.goal.power_on());
  }
}

void BringUp::registers_written() {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (holds(steps[i], registers_)) ever_done_ |= std::uint64_t{1} << i;
  }
  if (registers_.has(pla::fifo_lent) || registers_.has(pla::out_of_band)) list_rebuilt_ = false;
  if (!registers_.has(pla::filter_engine)) filter_stopped_ = true;
}

void BringUp::list_rebuild_began() {
  list_rebuilt_ = true;
  reset_since_rebuild_ = false;
}

void BringUp::mac_was_reset(bool list_is_ready) {
  mac_reset_ = reset_since_rebuild_ = true;
  if (!list_is_ready) list_rebuilt_ = false;
  filter_stopped_ = false;
}

std::string_view BringUp::missing_for_both() const {
  if (chip_ == 0) return {};
  if (!autoload_seen_) return "wait for autoload (PLA 0xe004)";
  if (!phy_state_seen_) return "wait for the PHY to settle (PHY 0xa420)";
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const bool done = step.may_be_undone ? (ever_done_ >> i & 1) != 0 : holds(step, registers_);
    if (!done && (step.chips & chip_) != 0) return step.instruction;
  }
  if (std::ranges::count(registers_.at(pla::station_address, 6), 0) == 6) {
    return "write the station address (PLA 0xc000)";
  }
  if (!adc_set_ && (chip_ & (chip::a1 | chip::a2 | chip::a3)) != 0) {
    return "set up the ADC (PHY 0xbc06)";
  }
  if (!negotiation_started_) return "start negotiation or force a speed (MII 0)";
  if (!mac_reset_) return "reset the MAC (PLA 0xe813)";
  if (!list_rebuilt_) return "rebuild the buffer list (PLA 0xe8de), and wait for it";
  if (!reset_since_rebuild_) return "reset the MAC again after the list is rebuilt (PLA 0xe813)";
  return {};
}

std::string_view BringUp::missing_for_tx() const {
  if (const auto step = missing_for_both(); !step.empty()) return step;
  if (!registers_.has(pla::tx_enable)) return "enable the transmitter (PLA 0xe813)";
  if (!registers_.has(usb::out_buffer_running)) return "end the buffer reset (USB 0xd4b0)";
  return {};
}

std::string_view BringUp::missing_for_rx() const {
  if (const auto step = missing_for_both(); !step.empty()) return step;
  if (!filter_stopped_ || !registers_.has(pla::filter_engine)) {
    return "restart the filter (PLA 0xc0b4)";
  }
  if (!registers_.has(pla::rx_enable)) return "enable the receiver (PLA 0xe813)";
  if (registers_.has(pla::rx_gate_closed)) return "open the receive gate (PLA 0xe85a)";
  if (registers_.get(pla::accept_any) == 0) return "set the filter bits (PLA 0xc010)";
  if (!registers_.has(usb::in_buffer_running)) return "end the buffer reset (USB 0xd4b0)";
  return {};
}

}  // namespace usbeth::emu::rtl8153
