// The steps of the RTL8156 (here the A) and the RTL8156B, but for the tuning of their PHYs.
#include <algorithm>

#include "r8152/await.hpp"
#include "r8152/bring_up.hpp"
#include "r8152/steps.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

// From the firmware that serves the CDC configurations.
void take_control(Registers& r) {
  r.clear(CLASS_MODE, 0x01);
  r.write(SPEED_OPTIONS, 0);
  r.set(CLASS_MODE_OPTIONS, 0x0020);
}

// Some adapters load a patch for the PHY from a flash memory of their own.
void await_flash(ControlPipe& pipe, Registers& r) {
  if (!r.has(PHY_SOURCES, 0x0002) || r.has(PHY_LOADER, LOADER_BYPASS_FLASH)) return;
  await(pipe, 200ms, "load its flash memory", [&] { return r.has(PHY_LOADER, LOADER_DONE); });
}

void finish_start(Registers& r) {
  r.change(LINK_POLLING, 0x8000, r.has(LINK_STATUS, LINK_UP) ? 0x8001 : 0x0001);
  r.clear(PHY_SPEED_SOURCE, 0x8000);
}

void slow_clock_below_2500(Registers& r, const LinkState& link) {
  r.change(MAC_IDLE, 0x0040, link.mbit == 2500 ? 0 : 0x0040);
}

}  // namespace

void rtl8156a::start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  take_control(r);
  r.clear(U1_U2_B, 0x0001);
  if (settle_phy(pipe, r) == PHY_EXTERNAL_INIT) r.clear(PHY_HOLD, 0x000a);
  power_phy(pipe, r, version);
  rtl8153b::stay_awake(r);
  r.write(FLOW_CONTROL_TIMER, 0x807d);  // 1 s
  r.set(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
  r.set(PATCH_CONTROL, 0x0002);
  r.set(BULK_OUT_DMA, 0x02);
  finish_start(r);
}

// No driver but FreeBSD's uses the reset bit on this chip.
void rtl8156a::reset_mac(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  r.clear(COMMAND, COMMAND_TRANSMIT);
  r.clear(BUFFERS, 0x01);
  r.set(AGGREGATION, AGGREGATION_HOLD);
  r.clear(COMMAND, COMMAND_RECEIVE);
  r.set(BUFFERS, 0x01);
  r.clear(AGGREGATION, AGGREGATION_HOLD);
}

void rtl8156a::start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  r.set(BULK_OUT_DMA, 0x02);
  rtl8156b::start_mac(pipe, r, version);
}

void rtl8156a::before_link_up(Registers& r, const LinkState& link, unsigned mtu) {
  rtl8156b::set_mtu(r, mtu);
  slow_clock_below_2500(r, link);
}

// If the MAC stops between a PAUSE and its release, flow control stays wrong.
void rtl8156a::before_link_down(Registers& r) {
  r.write(PAUSE_LEVEL, 0);
  r.write(RESUME_LEVEL, 0);
}

void rtl8156a::after_patch(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  r.set(FIXES_1, 0x0200);
  r.write(USB3_PHY_ACCESS, 0x4026840e);
  r.write(USB3_PHY_ACCESS, 0x4001acc9);
}

void rtl8156b::start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  take_control(r);
  r.set(U2P3, 0x0008);  // the detection of a USB receiver
  r.clear(U1_U2_B, 0x0001);
  if (version.tuned) await_flash(pipe, r);
  if (settle_phy(pipe, r) == PHY_EXTERNAL_INIT) {
    r.clear(PHY_HOLD, 0x000a);
    r.clear(PHY_HOLD_B, 0x0001);
  }
  power_phy(pipe, r, version);
  rtl8153b::stay_awake(r);
  r.clear(RX_FILTER, 0x0800);
  r.set(OFFLOAD, OFFLOAD_FLOW_CONTROL);
  r.write(FLOW_CONTROL_TIMER, 0x804b);  // 600 ms
  r.change(PATCH_CONTROL, 0x0008, r.has(PINS, 0x8000) ? 0 : 0x0100);
  r.set(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
  finish_start(r);
}

void rtl8156b::start_mac(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  r.clear(RX_TAGS, STRIP_BOTH_TAGS);
  r.write(TX_MAX_FRAME, 0xc0);
  r.change(RX_FIFO_FULL, 0x0fff, 8);
  r.clear(SPEED_OPTIONS, 0x0300);
  r.write(RX_BUFFER_LEVEL, 0x00600400);
  // As every driver does on these chips. It acts only in U2, which stays off.
  r.set(U2P3, 0x0001);
}

void rtl8156b::set_mtu(Registers& r, unsigned mtu) {
  const auto blocks_for = [mtu](unsigned extra) {
    return static_cast<std::uint32_t>(round_up(std::max(mtu, 1500U) + extra, 1024));
  };
  r.write(PAUSE_LEVEL, (blocks_for(22) + 6144) / 16);
  r.write(RESUME_LEVEL, (blocks_for(22) + 14336) / 16);
  r.write({Space::pla, TX_FIFO_LEVEL.address}, 8);
  r.write(TX_FIFO_FULL, blocks_for(30) / 16);
}

void rtl8156b::before_link_up(Registers& r, const LinkState& link, unsigned /*mtu*/) {
  r.clear(RX_FRAME_LIMIT, 0x01ff);
  slow_clock_below_2500(r, link);
}

}  // namespace usbeth::drivers::r8152
