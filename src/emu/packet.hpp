// Frames as a chip's offload engine sees them. The drivers have their own code for this, on
// purpose: a bug in shared code would pass every test.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "usbeth/bytes.hpp"

namespace usbeth::emu {

constexpr std::size_t ethernet_header_size = 14;
constexpr std::size_t ether_type_offset = 12;
constexpr std::size_t min_frame_size = 60;
constexpr std::size_t fcs_size = 4;
constexpr std::size_t tag_size = 4;
constexpr std::uint16_t tag_type = 0x8100;

enum class Protocol : std::uint8_t { none = 0, icmp = 1, igmp = 2, tcp = 6, udp = 17, icmp6 = 58 };

struct Headers {
  int ip_version = 0;  // 0 unless there is a well-formed IP header
  std::size_t l3 = 0;
  std::size_t l4 = 0;
  std::size_t end = 0;                 // of the IP packet; padding may follow
  Protocol protocol = Protocol::none;  // also for a fragment, or a header that is cut short

  bool tagged() const { return l3 > ethernet_header_size; }
  std::size_t l4_size() const { return end - l4; }
  std::size_t checksum_offset() const;
};

// An IPv6 payload length of 0 means "to the end of the frame", as in segmentation requests.
Headers parse_headers(Bytes frame);

// The folded ones' complement sum of the data and `start`, not inverted.
std::uint16_t ones_sum(Bytes data, std::size_t start = 0);
// The sum of the addresses, the protocol and `length`.
std::uint16_t pseudo_header_sum(Bytes frame, const Headers& headers, std::size_t length);

bool ip_checksum_is_good(Bytes frame, const Headers& headers);
bool l4_checksum_is_good(Bytes frame, const Headers& headers);
void insert_ip_checksum(MutableBytes frame, const Headers& headers);
// Builds on the given sum of the pseudo-header, or computes it.
void insert_l4_checksum(MutableBytes frame, const Headers& headers, std::size_t pseudo_sum);
void insert_l4_checksum(MutableBytes frame, const Headers& headers);

std::uint32_t frame_check_sequence(Bytes frame);
// The destination's bit in a multicast hash filter, 0 to 63.
unsigned multicast_hash(Bytes frame);

// Copies to the start of `to`, and returns the rest of it. For frames, because GCC 12 makes
// std::ranges::copy of constant bytes a loop that moves them one by one.
inline MutableBytes copy_bytes(Bytes from, MutableBytes to) {
  std::copy_n(from.data(), from.size(), to.first(from.size()).data());
  return to.subspan(from.size());
}

inline bool is_group_addressed(Bytes frame) { return (frame[0] & 1) != 0; }
inline bool is_broadcast(Bytes frame) {
  return load_le32(frame, 0) == 0xffffffff && load_le16(frame, 4) == 0xffff;
}
inline bool has_tag(Bytes frame) { return load_be16(frame, ether_type_offset) == tag_type; }

}  // namespace usbeth::emu
