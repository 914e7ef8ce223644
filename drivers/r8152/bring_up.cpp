#include "r8152/bring_up.hpp"

#include <array>

#include "r8152/await.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

void reset_mac(ControlPipe& pipe, Registers& r) {
  r.write(COMMAND, COMMAND_RESET);
  await(pipe, 400ms, "reset its MAC", [&] { return !r.has(COMMAND, COMMAND_RESET); });
}

void start_chip_a(ControlPipe& pipe, Registers& r, const Version& version) {
  r.write_bytes(U1_U2, std::array<std::uint8_t, 6>{});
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

// The C's start and its MAC's both set this bit, whose purpose is not published.
void mark_start_c(Registers& r) {
  r.write(CONFIG_LOCK, UNLOCKED);
  r.set(CONFIG_34, 0x0100);
  r.write(CONFIG_LOCK, LOCKED);
}

void start_chip_b(ControlPipe& pipe, Registers& r, const Version& version) {
  r.clear(U1_U2_B, 0x0001);
  if (version.code == C1) {
    r.write(CONFIG_LOCK, UNLOCKED);
    r.clear(CONFIG_5, 0x0008);
    r.set(SPI, 0x0002);
    r.write(CONFIG_LOCK, LOCKED);
  }
  power_phy(pipe, r, version);

  if (version.code == C1) mark_start_c(r);
  r.clear(U2P3, 0x0001);
  r.write(IDLE_TIMER, 0x0fff);
  r.write(U1_U2_TIMER, 500);
  r.clear(POWER_CUT, 0x0031);
  r.clear(POWER_CUT_STATUS, 0x0001);
  r.clear(DEEP_SLEEP, version.code == C1 ? 0x81 : 0x01);
  r.clear(MCU_CLOCK, 0x4000);
  if (version.code == B2 && r.has(PACKAGE, 0x20)) r.set(PHY_POWER, 0x0010);  // test pins off
  if (pipe.device().id == UsbId{0x17ef, 0x3069}) r.write(USB3_PHY, 0x0c8c);  // a Lenovo dock
}

void start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  if (version.is_a()) {
    start_chip_a(pipe, r, version);
  } else {
    start_chip_b(pipe, r, version);
  }
  // With the slow-down, the first control transfer after U1 can carry wrong data.
  r.clear(MAC_CLOCK, 0x8000);
  r.change(AGGREGATION, AGGREGATION_OFF | AGGREGATION_ZERO_PACKETS,
           is_dell_tb16(pipe.device()) ? AGGREGATION_OFF : 0);
  r.set(TALLY_RESET, 0x0001);
}

void size_fifos(ControlPipe& pipe, Registers& r, const Version& version) {
  r.write(TX_MAX_FRAME, version.code == C1 ? 0xa0 : 0xc0);
  if (version.code != C1) r.set(TX_CONTROL, TX_AUTO_FIFO);
  reset_mac(pipe, r);
  if (version.code == C1) {
    r.write({Space::pla, RX_FIFO_LEVEL_0.address, 1}, 2);
    r.write({Space::pla, RX_FIFO_LEVEL_0.address + 2, 1}, 8);
  } else {
    r.write(RX_FIFO_LEVEL_0, 0x00080002);
  }
  r.write(RX_FIFO_LEVEL_1, 0x00a0);
  r.write(RX_FIFO_LEVEL_2, 0x0110);
  r.write(TX_FIFO_LEVEL, 0x01000008);
  if (!version.is_a()) r.write(RX_BUFFER_LEVEL, 0x00010001);
}

void start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  r.set(RX_GATE, GATE_CLOSED);
  if (version.is_a()) {
    r.clear(TEREDO_CONFIG, 0x80ff);
  } else {
    r.write({Space::pla, TEREDO_CONFIG.address, 1}, 0xff);  // ones clear these bits
  }
  r.write(WAKE_WATCHDOG, 0x0010);
  r.write(WAKE_TIMER, 0);
  r.write(TEREDO_TIMER, 0);
  r.clear(RX_FILTER, FILTER_ALL);
  reset_mac_and_buffers(pipe, r);

  // Linux leaves the receiver with the chip's own processor, for wake-on-LAN.
  r.clear(OOB, OOB_ON);
  r.clear(SHARED_FIFO, FIFO_LENT);
  const auto list_ready = [&] { return r.has(OOB, OOB_LIST_READY); };
  await(pipe, 1s, "give up its buffer list", list_ready);
  r.set(SHARED_FIFO, FIFO_REBUILD);
  await(pipe, 1s, "rebuild its buffer list", list_ready);

  // A TAP wants the tag in the frame.
  r.clear(OFFLOAD, OFFLOAD_STRIP_VLAN);
  size_fifos(pipe, r, version);
  if (version.code == C1) mark_start_c(r);
}

}  // namespace

void reset_mac_and_buffers(ControlPipe& pipe, Registers& registers) {
  reset_mac(pipe, registers);
  registers.clear(BUFFERS, 0x03);
  registers.set(BUFFERS, 0x03);
}

void bring_up(ControlPipe& pipe, Registers& registers, const Version& version,
              const ChipOptions& options) {
  registers.forget_window();
  start_chip(pipe, registers, version);
  start_phy(pipe, registers, version, options);
  start_mac(pipe, registers, version);
}

}  // namespace usbeth::drivers::r8152
