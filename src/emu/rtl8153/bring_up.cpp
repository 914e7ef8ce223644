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
constexpr unsigned after_a = chip::any & ~chip::a;

constexpr std::string_view both_tag_bits = "set or clear both bits for tag stripping (PLA 0xc012)";

constexpr Field in_pla(Address address, std::uint32_t mask) { return {pla_space | address, mask}; }

// clang-format off
constexpr auto steps = std::to_array<Step>({
    {chip::a, {0xd490, 0xffffffff}, zero, "turn U1 and U2 off for the set-up (USB 0xd490)", undoable},
    {chip::a, {0xd494, 0xffff}, zero, "clear all six bytes at USB 0xd490 for the set-up", undoable},
    {after_a, {0xcfd8, 0x01}, zero, "turn U1 and U2 off for the set-up (USB 0xcfd8)", undoable},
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
    {after_a, {0xcbfc, 0xffff}, equal_to(0x0fff), "set the timer at USB 0xcbfc"},
    {after_a, {0xd4da, 0xffff}, equal_to(500), "set the link power idle time (USB 0xd4da)"},
    {chip::any, {0xd80a, 0x01}, zero, "turn power cut off (USB 0xd80a)"},
    {chip::a, {0xd80a, 0x08}, zero, "turn the second phase of power cut off (USB 0xd80a)"},
    {chip::any, {0xd406, 0x80}, zero, "set up receive aggregation (USB 0xd406)"},
    {chip::any, pla::rx_gate_closed, equal_to(0x08), "close the receive gate for the set-up (PLA 0xe85a)", undoable},
    {chip::any, pla::out_of_band, zero, "leave out-of-band mode (PLA 0xe84f)"},
    {chip::any, pla::fifo_lent, zero, "take the FIFO back from the MCU (PLA 0xe8de)"},
    {chip::a | chip::b, in_pla(0xe610, 0x80), equal_to(0x80), "select the automatic FIFO (PLA 0xe610)"},
    // These three start as the kernel's driver leaves them for out-of-band mode.
    {chip::r8153, in_pla(0xc0a0, 0xffffffff), other_than(0x01800003), "set the RX FIFO threshold (PLA 0xc0a0)"},
    {chip::r8153, in_pla(0xc0a4, 0xffff), other_than(0x004a), "set the RX FIFO threshold (PLA 0xc0a4)"},
    {chip::r8153, in_pla(0xc0a8, 0xffff), other_than(0x005a), "set the RX FIFO threshold (PLA 0xc0a8)"},
    {chip::r8153, in_pla(0xe618, 0xffffffff), other_than(0), "set the TX FIFO threshold (PLA 0xe618)"},
    {chip::r8156, {0xd26b, 0x01}, zero, "take the speed from the class firmware (USB 0xd26b)"},
    {chip::r8156, {0xd32a, 0xffff}, zero, "take the PHY's power from the class firmware (USB 0xd32a)"},
    {chip::r8156, {0xcfee, 0x20}, equal_to(0x20), "take the MAC reset from the class firmware (USB 0xcfee)"},
    {chip::r8156, {0xd80a, 0x30}, zero, "turn deep power saving off (USB 0xd80a)"},
    {chip::r8156, {0xcfff, 0x01}, zero, "turn deep power saving off (USB 0xcfff)"},
    {chip::r8156, in_pla(0xe0cc, 0x4000), zero, "run the MCU at full speed (PLA 0xe0cc)"},
    {chip::r8156, in_pla(0xd398, 0x01), equal_to(0x01), "let the MCU poll the link (PLA 0xd398)"},
    {chip::r8156a, {0xd4b4, 0x02}, equal_to(0x02), "turn on bulk-OUT DMA (USB 0xd4b4)"},
    {chip::r8156b, {0xb460, 0x08}, equal_to(0x08), "turn on receiver detection (USB 0xb460)"},
    {chip::r8156b, in_pla(0xc010, 0x0800), zero, "clear bit 11 of PLA 0xc010"},
    {chip::r8156b, in_pla(0xe854, 0x01), equal_to(0x01), "enable flow control (PLA 0xe854)"},
    {chip::r8156b, {0xd340, 0xffff}, equal_to(0x804b), "set the flow-control timer (USB 0xd340)"},
    {chip::r8156b, {0xd334, 0x0108}, equal_to(0x0100), "set up the flow-control task (USB 0xd334)"},
    {chip::r8156b, usb::flow_control_task, equal_to(0x02), "start the flow-control task (USB 0xd4e8)"},
    {chip::r8156, in_pla(0xc0bc, 0xff), equal_to(0xff), "clear the Teredo events (PLA 0xc0bc)", undoable},
    {chip::r8156, in_pla(0xe428, 0xffff), equal_to(0x0010), "stop the wake-up watchdog (PLA 0xe428)"},
    {chip::r8156, in_pla(0xd2e8, 0xffff), zero, "stop the wake-up timer (PLA 0xd2e8)"},
    {chip::r8156, in_pla(0xd2cc, 0xffffffff), zero, "stop the Teredo timer (PLA 0xd2cc)"},
    {chip::r8156, {0xd4b0, 0x03}, zero, "reset both USB buffers (USB 0xd4b0)", undoable},
    {chip::r8156, pla::max_rx_frame, other_than(0), "set the largest received frame (PLA 0xc016)"},
    {chip::r8156, pla::max_tx_frame, equal_to(0xc0), "set the largest transmitted frame (PLA 0xe615)"},
    {chip::r8156, pla::pause_level, other_than(0), "set the pause level (PLA 0xc0a6)", undoable},
    {chip::r8156, pla::release_level, other_than(0), "set the release level (PLA 0xc0aa)", undoable},
    {chip::r8156, in_pla(0xe618, 0xffff), equal_to(8), "set the TX FIFO threshold (PLA 0xe618)"},
    {chip::r8156, in_pla(0xe61a, 0xffff), other_than(0), "set the TX FIFO's full level (PLA 0xe61a)"},
    {chip::r8156, in_pla(0xc0a2, 0x0fff), equal_to(8), "set the RX FIFO's full level (PLA 0xc0a2)"},
    {chip::r8156, {0xd40c, 0xffffffff}, equal_to(0x00600400), "set the RX buffer's thresholds (USB 0xd40c)"},
    {chip::r8156, pla::strip_tags, other_than(0x40), both_tag_bits},
    {chip::r8156, usb::rx_timer, equal_to(80), "write the fixed receive timer (USB 0xd42c)"},
    {chip::any, usb::early_size, other_than(0), "write the early size (USB 0xd42e)", undoable},
    // A timer of 0 is a possible choice, but not one of 8 ns.
    {chip::r8153, usb::rx_timer, other_than(1), "write the receive timer (USB 0xd42c)", undoable},
    {after_a, usb::later_rx_timer, other_than(1), "write the receive timer (USB 0xd432)", undoable},
});
// clang-format on

bool holds(const Step& step, const Registers& registers) {
  return step.goal.is_met_by(registers.get(step.field));
}

}  // namespace

BringUp::BringUp(Registers& registers, const Revision& revision)
    : registers_(registers), revision_(revision), ever_done_(steps.size()) {
  for (const Step& step : steps) {
    if ((step.chips & revision.chip) != 0) registers.put(step.field, step.goal.power_on());
  }
}

void BringUp::registers_written() {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (holds(steps[i], registers_)) ever_done_[i] = true;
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
  if (revision_.chip == 0) return {};
  if (registers_.has(pla::has_flash) && !flash_seen_ && !registers_.has(usb::flash_bypassed)) {
    return "wait for the flash (USB 0xd284)";
  }
  if (!autoload_seen_) return "wait for autoload (PLA 0xe004)";
  if (!phy_state_seen_) return "wait for the PHY to settle (PHY 0xa420)";
  if (!phy_seen_on_ && (revision_.chip & chip::r8156) != 0)
    return "release and power the PHY, and wait until it is on (PHY 0xa420)";
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const bool done = step.may_be_undone ? ever_done_[i] : holds(step, registers_);
    if (!done && (step.chips & revision_.chip) != 0) return step.instruction;
  }
  if (std::ranges::count(registers_.at(pla::station_address, 6), 0) == 6) {
    return "write the station address (PLA 0xc000)";
  }
  if (!adc_set_ && revision_.has(feature::adc_setup)) {
    return "set up the ADC (PHY 0xbc06)";
  }
  if (!negotiation_started_) return "start negotiation or force a speed (MII 0)";
  if (registers_.get(revision_.strip_tag) != 0 && !registers_.has(revision_.strip_tag)) {
    return both_tag_bits;
  }
  return missing_reset();
}

std::string_view BringUp::missing_reset() const {
  if (revision_.has(feature::reset_by_buffer) &&
      (!mac_reset_ || registers_.has(usb::rx_path_reset))) {
    return "reset the MAC by way of USB 0xd4b0 and bit 3 of USB 0xd406, with RX and TX disabled";
  }
  if (!mac_reset_) return "reset the MAC (PLA 0xe813)";
  if (!revision_.has(feature::buffer_list)) return {};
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
