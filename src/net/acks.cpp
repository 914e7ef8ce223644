#include "net/acks.hpp"

#include <cstring>

namespace usbeth::net {
namespace {

// Two no-ops, and the timestamps' kind and length: the form that RFC 7323 recommends.
constexpr std::uint32_t timestamps_start = 0x0101080a;
constexpr std::size_t timestamps_size = 12;

}  // namespace

bool is_plain_ack(Bytes frame, const Layout& layout) {
  if (!layout.has_tcp_header() || stated_length(frame, layout) != layout.payload) return false;
  if (!layout.ipv6 && layout.transport != layout.network + ipv4::size) return false;
  if (has_congestion_mark(frame, layout)) return false;
  const Bytes header = frame.first(layout.payload).subspan(layout.transport);
  // The four bits before the flags include Accurate ECN's.
  if ((load_be16(header, tcp::data_offset) & 0x0fff) != tcp::acks) return false;
  return header.size() == tcp::size || (header.size() == tcp::size + timestamps_size &&
                                        load_be32(header, tcp::size) == timestamps_start);
}

bool supersedes(Bytes later, Bytes earlier, const Layout& layout) {
  if (later.size() != earlier.size()) return false;
  const auto same = [&](std::size_t at, std::size_t length) {
    return std::memcmp(&later[at], &earlier[at], length) == 0;
  };
  const auto is_newer = [](Bytes one, Bytes other, std::size_t at) {
    return tcp::is_after(load_be32(one, at), load_be32(other, at));
  };
  const std::size_t ip = layout.network;
  const std::size_t l4 = layout.transport;
  if (!is_newer(later, earlier, l4 + tcp::ack) || !same(l4 + tcp::data_offset, 2)) return false;
  // The stack would refuse an ACK with an older timestamp.
  const std::size_t options = l4 + tcp::size;
  if (layout.payload != options && (!same(options, 4) || is_newer(earlier, later, options + 4))) {
    return false;
  }
  if (layout.ipv6) return same(0, l4 + tcp::ack);
  // All but the ID and the checksum, up to the sequence number.
  return same(ip + ipv4::addresses, 16) && same(ip + ipv4::fragment, 4) && same(0, ip + ipv4::id);
}

}  // namespace usbeth::net
