// Test frames, with checksums computed the slow and obvious way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "support/memory_far_end.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::emu::test {

constexpr MacAddress host_mac{2, 0, 0, 0, 0, 1};
constexpr MacAddress peer_mac{2, 0, 0, 0, 0, 2};
constexpr MacAddress broadcast_mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

// Pairs of digits, with any spacing.
Frame hex(std::string_view text);
Frame join(std::initializer_list<Frame> parts);
Frame slice(Bytes bytes, std::size_t start, std::size_t size);
// Byte i is i + first.
Frame counting(std::size_t size, std::size_t first);
Frame words(std::uint32_t word0, std::uint32_t word1);

// Not IP, so that no offload touches it.
Frame plain_frame(std::size_t size, const MacAddress& to = host_mac, std::size_t number = 0);
Frame with_tag(const Frame& frame, std::uint16_t tci);

enum class Checksum { finished, seed, seed_without_length };

// From 192.0.2.1 or 2001:db8::1 to the next address, and to host_mac.
struct Packet {
  int ip = 4;
  bool tcp = true;
  std::size_t payload = 100;
  Checksum checksum = Checksum::finished;
  std::size_t segment_start = 0;  // in the payload that it was cut from
  std::size_t segment_number = 0;
  std::uint8_t flags = 0x18;

  std::size_t l4() const { return ip == 4 ? 34 : 54; }
  std::size_t checksum_at() const { return l4() + (tcp ? 16 : 6); }
  Frame frame() const;
};

}  // namespace usbeth::emu::test
