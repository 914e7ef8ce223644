#include "emu/packet.hpp"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstring>

namespace usbeth::emu {
namespace {

constexpr std::size_t ipv4_header_size = 20;
constexpr std::size_t ipv6_header_size = 40;
constexpr std::size_t ipv4_checksum_offset = 10;

std::uint16_t fold(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

Protocol known_protocol(std::uint8_t number, const Headers& headers) {
  const auto protocol = static_cast<Protocol>(number);
  const bool fits_ip = headers.ip_version == 4
                           ? protocol == Protocol::icmp || protocol == Protocol::igmp
                           : protocol == Protocol::icmp6;
  if (protocol == Protocol::tcp) return headers.l4_size() >= 20 ? protocol : Protocol::none;
  if (protocol == Protocol::udp || fits_ip) {
    return headers.l4_size() >= 8 ? protocol : Protocol::none;
  }
  return Protocol::none;
}

Headers parse_ipv4(Bytes frame, std::size_t l3) {
  if (frame.size() < l3 + ipv4_header_size || frame[l3] >> 4 != 4) return {};
  Headers headers{4, l3, l3 + (frame[l3] & 0xfU) * 4, l3 + load_be16(frame, l3 + 2)};
  if (headers.l4 < l3 + ipv4_header_size || headers.l4 > headers.end ||
      headers.end > frame.size()) {
    return {};
  }
  const bool is_fragment = (load_be16(frame, l3 + 6) & 0x3fff) != 0;
  if (!is_fragment) headers.protocol = known_protocol(frame[l3 + 9], headers);
  return headers;
}

Headers parse_ipv6(Bytes frame, std::size_t l3) {
  constexpr std::uint8_t hop_by_hop = 0;
  constexpr std::uint8_t destination_options = 60;
  std::size_t l4 = l3 + ipv6_header_size;
  if (frame.size() < l4 || frame[l3] >> 4 != 6) return {};
  const std::size_t payload = load_be16(frame, l3 + 4);
  const std::size_t end = payload == 0 ? frame.size() : l4 + payload;
  if (end > frame.size()) return {};

  std::uint8_t next = frame[l3 + 6];
  while ((next == hop_by_hop || next == destination_options) && l4 + 8 <= end) {
    next = frame[l4];
    l4 += (frame[l4 + 1] + 1U) * 8;
  }
  if (l4 > end) return {};
  Headers headers{6, l3, l4, end};
  headers.protocol = known_protocol(next, headers);
  return headers;
}

std::uint16_t own_pseudo_sum(Bytes frame, const Headers& headers) {
  if (headers.protocol == Protocol::icmp || headers.protocol == Protocol::igmp) return 0;
  return pseudo_header_sum(frame, headers, headers.l4_size());
}

}  // namespace

std::size_t Headers::checksum_offset() const {
  if (protocol == Protocol::tcp) return l4 + 16;
  return l4 + (protocol == Protocol::udp ? 6 : 2);
}

Headers parse_headers(Bytes frame) {
  constexpr std::uint16_t service_tag_type = 0x88a8;
  for (std::size_t l3 = ethernet_header_size; l3 <= frame.size(); l3 += tag_size) {
    const std::uint16_t type = load_be16(frame, l3 - 2);
    if (type == 0x0800) return parse_ipv4(frame, l3);
    if (type == 0x86dd) return parse_ipv6(frame, l3);
    if (type != tag_type && type != service_tag_type) break;
  }
  return {};
}

std::uint16_t ones_sum(Bytes data, std::size_t start) {
  // The sum comes out in whichever byte order went in (RFC 1071), so native words will do.
  // Independent lanes let the compiler use vector instructions.
  std::array<std::uint32_t, 4> words{};
  std::array<std::uint64_t, 4> lanes{};
  const auto add_words = [&] {
    for (std::size_t i = 0; i < words.size(); ++i) lanes[i] += words[i];
  };
  for (; data.size() >= sizeof words; data = data.subspan(sizeof words)) {
    std::memcpy(words.data(), data.data(), sizeof words);
    add_words();
  }
  if (!data.empty()) {
    words = {};
    std::memcpy(words.data(), data.data(), data.size());
    add_words();
  }
  const auto native = fold(lanes[0] + lanes[1] + lanes[2] + lanes[3]);
  return fold(load_be16(std::bit_cast<std::array<std::uint8_t, 2>>(native), 0) + start);
}

std::uint16_t pseudo_header_sum(Bytes frame, const Headers& headers, std::size_t length) {
  const Bytes addresses = headers.ip_version == 4 ? frame.subspan(headers.l3 + 12, 8)
                                                  : frame.subspan(headers.l3 + 8, 32);
  return ones_sum(addresses, static_cast<std::size_t>(headers.protocol) + length);
}

bool ip_checksum_is_good(Bytes frame, const Headers& headers) {
  return ones_sum(frame.subspan(headers.l3, headers.l4 - headers.l3)) == 0xffff;
}

bool l4_checksum_is_good(Bytes frame, const Headers& headers) {
  if (headers.protocol == Protocol::udp && load_be16(frame, headers.checksum_offset()) == 0) {
    return headers.ip_version == 4;  // only there may the sender leave it out
  }
  const Bytes l4 = frame.subspan(headers.l4, headers.l4_size());
  return ones_sum(l4, own_pseudo_sum(frame, headers)) == 0xffff;
}

void insert_ip_checksum(MutableBytes frame, const Headers& headers) {
  const MutableBytes ip = frame.subspan(headers.l3, headers.l4 - headers.l3);
  store_be16(ip, ipv4_checksum_offset, 0);
  store_be16(ip, ipv4_checksum_offset, 0xffffU - ones_sum(ip));
}

void insert_l4_checksum(MutableBytes frame, const Headers& headers, std::size_t pseudo_sum) {
  store_be16(frame, headers.checksum_offset(), 0);
  unsigned checksum = 0xffffU - ones_sum(frame.subspan(headers.l4, headers.l4_size()), pseudo_sum);
  if (checksum == 0 && headers.protocol == Protocol::udp) checksum = 0xffff;
  store_be16(frame, headers.checksum_offset(), checksum);
}

void insert_l4_checksum(MutableBytes frame, const Headers& headers) {
  insert_l4_checksum(frame, headers, own_pseudo_sum(frame, headers));
}

std::uint32_t frame_check_sequence(Bytes frame) {
  return static_cast<std::uint32_t>(crc32_z(0, frame.data(), frame.size()));
}

unsigned multicast_hash(Bytes frame) {
  // The top six bits of the chip's CRC register, which zlib keeps mirrored and inverted.
  const std::uint32_t mirrored = ~frame_check_sequence(frame.first(6));
  unsigned hash = 0;
  for (unsigned bit = 0; bit < 6; ++bit) hash = hash << 1 | (mirrored >> bit & 1);
  return hash;
}

}  // namespace usbeth::emu
