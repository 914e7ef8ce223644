#include "emu/rtl8153/status.hpp"

#include <algorithm>

namespace usbeth::emu::rtl8153 {
namespace {

unsigned link_status_of(const Link& link) {
  if (!link.up()) return 0;
  const unsigned speed = link.speed == 2500   ? 0x400
                         : link.speed == 1000 ? 0x10
                         : link.speed == 100  ? 0x08
                                              : 0x04;
  return 0x02 | speed | (link.full_duplex ? 0x01 : 0) | (link.pause ? 0x60 : 0);
}

void show_tally(Registers& registers, const Core& core, const Counters& start) {
  const Counters& now = core.reporter.counters;
  const Received& received = core.received;
  const MutableBytes block = registers.at(pla::counters, 64);
  const auto store_le64 = [&](std::size_t at, std::uint64_t value) {
    store_le32(block, at, value);
    store_le32(block, at + 4, value >> 32);
  };
  std::ranges::fill(block, 0);
  store_le64(0, now.tx_frames + now.drops.tx_far_end - start.tx_frames - start.drops.tx_far_end);
  store_le64(8, received.unicast + received.broadcast + received.multicast);
  store_le32(block, 24, now.drops.rx_too_long - start.drops.rx_too_long);
  store_le16(block, 28, now.drops.rx_fifo - start.drops.rx_fifo);
  store_le64(40, received.unicast);
  store_le64(48, received.broadcast);
  store_le32(block, 56, received.multicast);
}

}  // namespace

void show_status(Registers& registers, const Core& core, const Counters& zeroed_at) {
  registers.put(pla::version, core.traits.version);
  registers.set(pla::rx_fifo_empty, core.rx_fifo.empty());
  const bool sent = core.tx_fifo.queue().empty() && !core.reporter.has_fault(FaultKind::tx_hang);
  registers.set(pla::tx_fifo_empty, sent);
  registers.set(pla::tx_idle, sent);
  registers.put(pla::link_status, link_status_of(core.phy.link()));
  show_tally(registers, core, zeroed_at);
}

}  // namespace usbeth::emu::rtl8153
