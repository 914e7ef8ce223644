// Where the headers of an Ethernet frame lie, and the edits that segmenting and coalescing share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "usbeth/bytes.hpp"

namespace usbeth::net {

inline constexpr std::size_t ethernet_header = 14;
inline constexpr std::size_t vlan_tag = 4;

// Offsets within each header.
namespace ipv4 {
inline constexpr std::size_t tos = 1, length = 2, id = 4, fragment = 6, ttl = 8, protocol = 9,
                             checksum = 10, addresses = 12, size = 20;
inline constexpr std::uint16_t dont_fragment = 0x4000, fragment_bits = 0x3fff;
}  // namespace ipv4
namespace ipv6 {
inline constexpr std::size_t length = 4, next_header = 6, hop_limit = 7, addresses = 8, size = 40;
}
namespace tcp {
inline constexpr std::uint8_t protocol = 6;
inline constexpr std::size_t sequence = 4, ack = 8, data_offset = 12, flags = 13, window = 14,
                             checksum = 16, size = 20;
inline constexpr std::uint8_t fin = 0x01, syn = 0x02, rst = 0x04, psh = 0x08, acks = 0x10,
                              urg = 0x20, cwr = 0x80;

// Of sequence numbers and timestamps, which wrap.
constexpr bool is_after(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::int32_t>(a - b) > 0;
}
}  // namespace tcp
namespace udp {
inline constexpr std::uint8_t protocol = 17;
inline constexpr std::size_t length = 4, checksum = 6, size = 8;
}  // namespace udp

// Every offset lies within the frame that it was found in.
struct Layout {
  std::uint16_t network = 0;    // the IP header; 0 if the frame is not IP
  std::uint16_t transport = 0;  // what follows the IP header; extension headers are not skipped
  std::uint16_t payload = 0;    // what follows a TCP or UDP header; 0 for a fragment or the rest
  std::uint8_t protocol = 0;
  bool ipv6 = false;

  bool operator==(const Layout&) const = default;
  bool is_udp() const { return protocol == udp::protocol; }
  bool has_tcp_header() const { return payload != 0 && !is_udp(); }
  std::size_t checksum_field() const { return is_udp() ? udp::checksum : tcp::checksum; }
};

// Looks through up to two VLAN tags.
Layout find_layout(Bytes frame);

// Sets `payload` for a TCP or UDP header at `transport`, if the frame holds it whole.
void find_payload(Bytes frame, Layout& layout);

// The frame's length by its IP header, which leaves out Ethernet padding.
inline std::size_t stated_length(Bytes frame, const Layout& layout) {
  return layout.ipv6
             ? layout.network + ipv6::size + load_be16(frame, layout.network + ipv6::length)
             : std::size_t{layout.network} + load_be16(frame, layout.network + ipv4::length);
}

// For a TCP or UDP datagram that ends `frame_length` bytes into the frame.
std::uint16_t pseudo_header_sum(Bytes frame, const Layout& layout, std::size_t frame_length);

// Always true of IPv6, which has none.
bool ip_checksum_is_right(Bytes frame, const Layout& layout);

// Writes the IP and UDP length fields, and the IPv4 header's checksum.
void set_lengths(MutableBytes headers, const Layout& layout, std::size_t frame_length);

// The same for all frames of one flow in one direction.
std::uint32_t flow_hash(Bytes frame, const Layout& layout, std::uint64_t seed);

// In the IP header's second byte. Both set mean "congestion experienced".
inline std::uint8_t ecn_bits(const Layout& layout) { return layout.ipv6 ? 0x30 : 0x03; }

inline bool has_congestion_mark(Bytes frame, const Layout& layout) {
  return (frame[layout.network + ipv4::tos] & ecn_bits(layout)) == ecn_bits(layout);
}

// Marks "congestion experienced" (RFC 3168), if the packet is ECN-capable. A header whose checksum
// was wrong stays wrong.
bool mark_congestion(MutableBytes frame, const Layout& layout);

}  // namespace usbeth::net
