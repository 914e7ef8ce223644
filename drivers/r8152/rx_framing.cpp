#include "r8152/framing.hpp"

#include <algorithm>
#include <cstdint>

namespace usbeth::drivers::r8152 {
namespace {

constexpr std::size_t fcs_size = 4, shortest_length = 60;

constexpr std::uint32_t RX_LENGTH = 0x7fff;  // word 0
constexpr std::uint32_t RX_IPV4 = 1 << 19, RX_IPV6 = 1 << 20, RX_TCP = 1 << 22,
                        RX_UDP = 1 << 23;  // word 1
constexpr std::uint32_t RX_TCP_FAILED = 1 << 21, RX_UDP_FAILED = 1 << 22,
                        RX_IP_FAILED = 1 << 23;  // word 2

// A failure bit means something only for a protocol that was recognised: real chips set the rest.
bool verified(std::uint32_t found, std::uint32_t failed) {
  const auto good = [&](std::uint32_t protocol, std::uint32_t failure) {
    return (found & protocol) != 0 && (failed & failure) == 0;
  };
  return (good(RX_IPV6, 0) || good(RX_IPV4, RX_IP_FAILED)) &&
         (good(RX_TCP, RX_TCP_FAILED) || good(RX_UDP, RX_UDP_FAILED));
}

}  // namespace

RxFaults split(Bytes transfer, std::vector<RxFrame>& frames, std::size_t longest_length) {
  const std::size_t before = frames.size();
  while (!transfer.empty()) {
    if (transfer.size() < rx_descriptor_size) return {.malformed = true};
    const std::size_t length = load_le32(transfer, 0) & RX_LENGTH;
    if (length < shortest_length || length > longest_length ||
        rx_descriptor_size + length > transfer.size()) {
      // Searching on could take payload for a descriptor. And it may be the length before this
      // one that was wrong, so that frame goes too.
      if (frames.size() == before) return {.malformed = true};
      frames.pop_back();
      return {.bad_frames = 1, .malformed = true};
    }
    frames.push_back({transfer.subspan(rx_descriptor_size, length - fcs_size),
                      verified(load_le32(transfer, 4), load_le32(transfer, 8))});
    // Whether the last record is padded is not known.
    transfer = transfer.subspan(
        std::min(round_up(rx_descriptor_size + length, rx_alignment), transfer.size()));
  }
  return {};
}

}  // namespace usbeth::drivers::r8152
