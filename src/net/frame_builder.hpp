// Makes the frames with which usbeth itself tries a chip or a link. Every payload byte is below
// 0x80.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "usbeth/bytes.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::net {

using Frame = std::vector<std::uint8_t>;
using Packet = std::vector<std::uint8_t>;  // a virtio header, and a frame or a super-frame
using Ipv4 = std::array<std::uint8_t, 4>;
using Ipv6 = std::array<std::uint8_t, 16>;

inline constexpr std::size_t shortest_frame = 60, longest_frame = 1514;
inline constexpr std::size_t ethertype_at = 12;
inline constexpr MacAddress broadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

// Offsets within an untagged frame.
namespace arp {
inline constexpr std::uint16_t type = 0x0806;
inline constexpr std::size_t operation = 21, sender = 22, sender_ip = 28, target_ip = 38, end = 42;
inline constexpr std::uint8_t reply = 2;
}  // namespace arp

struct Addresses {
  MacAddress own{};
  MacAddress far{};
  // By default from the ranges for benchmarks and documentation.
  Ipv4 own_ip{198, 18, 255, 1};
  Ipv4 far_ip{198, 18, 255, 2};
  Ipv6 own_ipv6{0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  Ipv6 far_ipv6{0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2};
};

// What an offload is tried on.
struct Sample {
  bool ipv6 = false;
  bool udp = false;
  std::size_t payload = 0;
  std::size_t segment_size = 0;  // 0 for a single frame

  std::string name() const;  // such as "TCP over IPv4"
};

struct TransportHeader {
  std::uint16_t own_port = 0;
  std::uint16_t far_port = 0;
  std::uint32_t sequence = 0;
  std::uint32_t ack = 0;
  std::uint8_t flags = 0x10;
  std::vector<std::uint8_t> options;
};

// Of that length, with a payload that is unlike any other from `body_at` on.
inline constexpr std::size_t body_at = 42;
Frame ethernet_frame(const Addresses& addresses, std::uint16_t type, std::size_t length);
Frame arp_request(const Addresses& addresses);
Frame echo_request(const Addresses& addresses, std::size_t length);

// It leaves checksums and segmentation to the chip.
Packet offloaded(const Addresses& addresses, const Sample& sample, const TransportHeader& header);
// The frames that the chip should make of that packet, computed in software.
std::vector<Frame> finished(Packet packet);
// They ask for no offload.
std::vector<Packet> as_packets(const std::vector<Frame>& frames);

}  // namespace usbeth::net
