// The steps of the RTL8153A, B and C. Those around a patch are Linux's, and their meaning is not
// published.
#include <array>

#include "r8152/await.hpp"
#include "r8152/bring_up.hpp"
#include "r8152/steps.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

void rebuild_buffer_list(ControlPipe& pipe, Registers& r) {
  const auto list_ready = [&] { return r.has(OOB, OOB_LIST_READY); };
  await(pipe, 1s, "give up its buffer list", list_ready);
  r.set(SHARED_FIFO, FIFO_REBUILD);
  await(pipe, 1s, "rebuild its buffer list", list_ready);
}

void keep_tags_in_frames(Registers& r) { r.clear(OFFLOAD, OFFLOAD_STRIP_VLAN); }

void write_upper_fifo_levels(Registers& r) {
  r.write(RX_FIFO_LEVEL_1, 0x00a0);
  r.write(RX_FIFO_LEVEL_2, 0x0110);
  r.write(TX_FIFO_LEVEL, 0x01000008);
}

// The C's start and its MAC's both set this bit, whose purpose is not published.
void mark_start_c(Registers& r) {
  r.write(CONFIG_LOCK, UNLOCKED);
  r.set(CONFIG_34, 0x0100);
  r.write(CONFIG_LOCK, LOCKED);
}

}  // namespace

void rtl8153a::start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  r.write_bytes(U1_U2, std::array<std::uint8_t, 6>{});
  settle_phy(pipe, r);
  if (version.code != A4) r.write(ADC_CONFIG, 0x01c0);
  power_phy(pipe, r, version);

  r.clear(U2P3, 0x0001);
  if (version.code == A2) {
    r.change(USB3_PHY, 0x3ffe, 96 << 1);
    r.set(USB2_PHY, 0x03);
  }
  if (version.code == A3) r.clear(ECM_SLEEP, 0x02);
  if (version.code >= A3) r.change(DYNAMIC_BURST, 0x01, r.read(BURST_SIZE) != 0 ? 0x01 : 0x00);
  r.set(ENDPOINT_FLOW, 0x01);
  r.clear(USB_WATCHDOG, 0x0001);
  r.clear(LED_MODE, 0x0700);
  r.write(LINK_POWER_TIMER,
          version.code == A2 && pipe.device().speed != UsbSpeed::super ? 0x36 : 0x3e);
  r.change(USB_SENSITIVITY, 0xf800, 0xa100);
  r.write(CONNECT_TIMER, 1);
  r.clear(POWER_CUT, 0x0009);
  r.clear(POWER_CUT_STATUS, 0x0001);
}

void rtl8153a::tune_phy(ControlPipe& /*pipe*/, Registers& r, const Version& version) {
  if (version.code == A1) r.clear(PHY_EEE, 0x0040);  // the centre tap's short
  // Clock, bias and regulator; then impedance, filter and 10M amplitude. Their fields are unknown.
  r.set(PHY_SLEEP, 0x8001);
  r.set(PHY_BIAS, 0x0080);
  r.set(PHY_POWER, 0x0040);
  r.write({Space::sram, 0x8084}, 0x0b13);
  r.write({Space::sram, 0x8012}, 0xf70f);
  r.write({Space::sram, 0x8080}, 0x00af);
  r.write({Space::sram, 0x8082}, 0x0208);
}

void rtl8153a::start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  rebuild_buffer_list(pipe, r);
  keep_tags_in_frames(r);
  r.write(TX_MAX_FRAME, 0xc0);
  r.set(TX_CONTROL, TX_AUTO_FIFO);
  reset_mac(pipe, r, version);
  r.write(RX_FIFO_LEVEL_0, 0x00080002);
  write_upper_fifo_levels(r);
}

void rtl8153a::before_patch(ControlPipe& pipe, Registers& r, const Version& version) {
  if (version.code == A4) return;
  await(pipe, 200ms, "idle its watchdog", [&] { return !r.has({Space::usb, 0xe404, 1}, 0x01); });
  if (version.code == A3) r.clear(FIXES_0, 0x4000);
}

void rtl8153a::after_patch(ControlPipe& /*pipe*/, Registers& r, const Version& version) {
  const auto flagged = [&] { return r.has({Space::usb, 0xcfef, 1}, 0x01); };
  switch (version.code) {
    case A2:
      if (flagged()) r.write({Space::usb, 0xfc30}, 0x1578);
      r.write({Space::pla, 0xd388}, 2250);
      break;
    case A3:
      if (flagged()) r.set(PLA_PATCH_ENABLE, 0x0001);
      r.write({Space::pla, 0xd388}, 2250);
      r.write(LINK_POLLING, 0x0084);
      r.set(FIXES_0, 0x4000);
      r.set(USB2_PHY, 0x03);
      break;
    default:
      r.set(USB2_PHY, 0x03);
      r.set(FIXES_1, 0x0200);
  }
}

void rtl8153b::stay_awake(Registers& r) {
  r.clear(U2P3, 0x0001);
  r.write(IDLE_TIMER, 0x0fff);
  r.write(U1_U2_TIMER, 500);
  r.clear(POWER_CUT, 0x0031);
  r.clear(POWER_CUT_STATUS, 0x0001);
  r.clear(DEEP_SLEEP, 0x01);
  r.clear(MCU_CLOCK, 0x4000);
}

void rtl8153b::start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  r.clear(U1_U2_B, 0x0001);
  settle_phy(pipe, r);
  power_phy(pipe, r, version);
  stay_awake(r);
  if (version.code == B2 && r.has(PACKAGE, 0x20)) r.set(PHY_POWER, 0x0010);  // test pins off
  if (pipe.device().id == UsbId{0x17ef, 0x3069}) r.write(USB3_PHY, 0x0c8c);  // a Lenovo dock
}

void rtl8153b::tune_phy(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  // Resistor tuning and gain control.
  r.set({Space::sram, 0x8011}, 0x0800);
  r.set({Space::phy, 0xa42c}, 0x0002);

  // The factory's ADC offset has 17 bits, of which the PHY does not take bit 3.
  r.write(EFUSE_COMMAND, 0x807d);
  const std::uint32_t top = r.read(EFUSE_COMMAND) >> 7 & 1;
  const std::uint32_t stored = top << 16 | r.read(EFUSE_DATA);
  const std::uint32_t offset = stored >> 4 << 3 | (stored & 7);
  if (offset != 0xffff) r.write(ADC_OFFSET, offset);

  if (const std::uint32_t count = r.read(SLOW_CLOCK_COUNT) & 0x3fff; count != 0) {
    r.change(LINK_PULSE_TIMER, 0x0fff, 16'000'000 / count & 0x0fff);
  }
  r.set(PHY_POWER, 0x0040);
}

void rtl8153b::start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  rtl8153a::start_mac(pipe, r, version);
  r.write(RX_BUFFER_LEVEL, 0x00010001);
}

void rtl8153b::before_patch(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  r.write(FLOW_CONTROL_TIMER, 0x807d);
}

void rtl8153b::after_patch(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  if (r.has({Space::usb, 0xd81f, 1}, 0x04)) r.set(PLA_PATCH_ENABLE, 0x0001);
  r.set(PATCH_CONTROL, 0x0002);
  r.set(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
  r.set(FIXES_1, 0x0200);
}

void rtl8153c::start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  r.clear(U1_U2_B, 0x0001);
  r.write(CONFIG_LOCK, UNLOCKED);
  r.clear(CONFIG_5, 0x0008);
  r.set(SPI, 0x0002);
  r.write(CONFIG_LOCK, LOCKED);
  settle_phy(pipe, r);
  power_phy(pipe, r, version);
  mark_start_c(r);
  rtl8153b::stay_awake(r);
  r.clear(DEEP_SLEEP, 0x80);
}

void rtl8153c::start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  rebuild_buffer_list(pipe, r);
  keep_tags_in_frames(r);
  r.write(TX_MAX_FRAME, 0xa0);
  reset_mac(pipe, r, version);
  r.write({Space::pla, RX_FIFO_LEVEL_0.address, 1}, 2);
  r.write({Space::pla, RX_FIFO_FULL.address, 1}, 8);
  write_upper_fifo_levels(r);
  r.write(RX_BUFFER_LEVEL, 0x00010001);
  mark_start_c(r);
}

void rtl8153c::set_mtu(Registers& r, unsigned mtu) {
  r.write(TX_FIFO_FULL, mtu < 8000 ? 256 : 112);
}

void rtl8153c::after_patch(ControlPipe& /*pipe*/, Registers& r, const Version& /*version*/) {
  r.set(PATCH_CONTROL, 0x0100);
  r.set(FIRMWARE_TASKS, FLOW_CONTROL_TASK);
}

}  // namespace usbeth::drivers::r8152
