#include "r8152/bring_up.hpp"

#include "r8152/await.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

void start_chip(ControlPipe& pipe, Registers& r, const Version& version) {
  version.revision->start_chip(pipe, r, version);
  // With the slow-down, the first control transfer after U1 can carry wrong data.
  r.clear(MAC_CLOCK, 0x8000);
  r.change(AGGREGATION, AGGREGATION_OFF | AGGREGATION_ZERO_PACKETS,
           is_dell_tb16(pipe.device()) ? AGGREGATION_OFF : 0);
  r.set(TALLY_RESET, 0x0001);
}

void start_mac(ControlPipe& pipe, Registers& r, const Version& version) {
  r.set(RX_GATE, GATE_CLOSED);
  if (version.revision->teredo_clears_by_ones) {
    r.write({Space::pla, TEREDO_CONFIG.address, 1}, 0xff);
  } else {
    r.clear(TEREDO_CONFIG, 0x80ff);
  }
  r.write(WAKE_WATCHDOG, 0x0010);
  r.write(WAKE_TIMER, 0);
  r.write(TEREDO_TIMER, 0);
  r.clear(RX_FILTER, FILTER_ALL);
  reset_mac_and_buffers(pipe, r, version);

  // Linux leaves the receiver with the chip's own processor, for wake-on-LAN.
  r.clear(OOB, OOB_ON);
  r.clear(SHARED_FIFO, FIFO_LENT);
  version.revision->start_mac(pipe, r, version);
}

}  // namespace

void reset_mac(ControlPipe& pipe, Registers& r, const Version& /*version*/) {
  r.write(COMMAND, COMMAND_RESET);
  await(pipe, 400ms, "reset its MAC", [&] { return !r.has(COMMAND, COMMAND_RESET); });
}

void reset_mac_and_buffers(ControlPipe& pipe, Registers& registers, const Version& version) {
  version.revision->reset_mac(pipe, registers, version);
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
