// Frames for tests, built the slow and obvious way, without the code under test.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "net/virtio_header.hpp"
#include "usbeth/bytes.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::packets {

using Frame = std::vector<std::uint8_t>;

struct Spec {
  MacAddress to{2, 0, 0, 0, 0, 2};
  bool ipv6 = false;
  bool udp = false;
  bool tagged = false;
  bool extension_header = false;  // IPv6 only
  std::uint8_t traffic_class = 0;
  std::uint16_t id = 0xfffe;
  std::uint16_t port = 40000;
  std::uint32_t sequence = 0xfffff000;  // the payload's bytes follow from it
  std::uint32_t ack = 1;
  std::uint8_t flags = 0x10;
  std::uint16_t window = 500;
  Frame options{1, 1, 8, 10, 0, 0, 0, 7, 0, 0, 0, 9};  // TCP's: these are timestamps
  std::size_t payload = 0;
  std::uint8_t hops = 64;
  bool reply = false;  // the addresses and ports change places

  std::size_t transport() const;
  std::size_t headers() const { return transport() + (udp ? 8 : 20 + options.size()); }
};

std::uint16_t plain_sum(Bytes data);
Frame from_hex(std::string_view text);

// A finished frame.
Frame frame_of(const Spec& spec);
// The frames that the payload makes at this segment size.
std::vector<Frame> segments_of(Spec spec, std::size_t segment_size);
// What a TAP hands over: a virtio header and an unfinished checksum. 0 is no segmentation.
Frame tap_packet(const Spec& spec, std::size_t segment_size = 0);
// A finished frame as a TAP hands it over.
Frame tap_packet(Bytes frame);
// A frame that is not IP, whose bytes depend on its length.
Frame raw_frame(std::size_t length, const MacAddress& to = {2, 0, 0, 0, 0, 2});

}  // namespace usbeth::packets
