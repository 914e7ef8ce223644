#include "datapath/neighbour.hpp"

#include <algorithm>

#include "net/virtio_header.hpp"

namespace usbeth::datapath {
namespace {

// From the EtherType to the operation's first byte, for IPv4 over Ethernet.
constexpr std::array<std::uint8_t, 9> arp_start{0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0};
constexpr std::size_t arp_type = 12, arp_operation = 21, arp_sender = 22, arp_sender_ip = 28,
                      arp_target_ip = 38, arp_end = 42;
constexpr std::uint8_t arp_request = 1, arp_reply = 2;

}  // namespace

void Neighbour::learn(std::span<const RxFrame> frames) {
  for (const auto& [frame, verified] : frames) {
    if (verified || frame.size() < arp_end ||
        !std::ranges::equal(frame.subspan(arp_type, arp_start.size()), arp_start) ||
        load_le32(frame, arp_sender_ip) == 0) {
      continue;
    }
    // A host that we talk to is more likely to stay than one that was only overheard.
    const bool reply = frame[arp_operation] == arp_reply;
    if (has_replied_ && !reply) continue;
    has_replied_ = reply;
    auto& sender = sender_.emplace();
    std::ranges::copy(frame.subspan(arp_sender, sender.size()), sender.begin());
  }
}

std::vector<std::uint8_t> Neighbour::question_from(const MacAddress& own) const {
  if (!sender_) return {};
  std::vector<std::uint8_t> packet(sizeof(net::VirtioHeader) + arp_end);
  const MutableBytes frame = MutableBytes(packet).last(arp_end);
  const Bytes sender = *sender_;
  std::ranges::copy(sender.first(own.size()), frame.begin());
  std::ranges::copy(own, &frame[own.size()]);
  std::ranges::copy(arp_start, &frame[arp_type]);
  frame[arp_operation] = arp_request;
  std::ranges::copy(own, &frame[arp_sender]);
  std::ranges::copy(sender.last(4), &frame[arp_target_ip]);
  return packet;
}

}  // namespace usbeth::datapath
