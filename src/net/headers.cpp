#include "net/headers.hpp"

#include "net/checksum.hpp"

namespace usbeth::net {
namespace {

constexpr std::uint16_t type_ipv4 = 0x0800, type_ipv6 = 0x86dd, type_vlan = 0x8100,
                        type_outer_vlan = 0x88a8;

Bytes ip_addresses(Bytes frame, const Layout& layout) {
  return layout.ipv6 ? frame.subspan(layout.network + ipv6::addresses, 32)
                     : frame.subspan(layout.network + ipv4::addresses, 8);
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

}  // namespace

Layout find_layout(Bytes frame) {
  std::size_t at = ethernet_header;
  if (frame.size() < at + ipv4::size) return {};
  std::uint16_t type = load_be16(frame, at - 2);
  for (int tags = 0; tags < 2 && (type == type_vlan || type == type_outer_vlan); ++tags) {
    at += vlan_tag;
    type = load_be16(frame, at - 2);
  }

  const Bytes ip = frame.subspan(at);
  Layout layout{.network = static_cast<std::uint16_t>(at)};
  if (type == type_ipv4 && ip[0] >> 4 == 4) {
    const std::size_t size = (ip[0] & 0x0fU) * 4;
    if (size < ipv4::size || size > ip.size()) return {};
    layout.transport = static_cast<std::uint16_t>(at + size);
    layout.protocol = ip[ipv4::protocol];
    if ((load_be16(ip, ipv4::fragment) & ipv4::fragment_bits) != 0) return layout;
  } else if (type == type_ipv6 && ip.size() >= ipv6::size && ip[0] >> 4 == 6) {
    layout.transport = static_cast<std::uint16_t>(at + ipv6::size);
    layout.protocol = ip[ipv6::next_header];
    layout.ipv6 = true;
  } else {
    return {};
  }
  find_payload(frame, layout);
  return layout;
}

void find_payload(Bytes frame, Layout& layout) {
  const Bytes rest = frame.subspan(layout.transport);
  std::size_t size = 0;
  if (layout.is_udp()) {
    size = udp::size;
  } else if (layout.protocol == tcp::protocol && rest.size() >= tcp::size) {
    size = std::size_t{rest[tcp::data_offset]} / 16 * 4;
    if (size < tcp::size) size = 0;
  }
  const bool whole = size != 0 && size <= rest.size() && layout.transport + size <= 0xffff;
  layout.payload = whole ? static_cast<std::uint16_t>(layout.transport + size) : 0;
}

std::uint16_t pseudo_header_sum(Bytes frame, const Layout& layout, std::size_t frame_length) {
  return fold(std::uint64_t{sum_of(ip_addresses(frame, layout))} + layout.protocol +
              (frame_length - layout.transport));
}

bool ip_checksum_is_right(Bytes frame, const Layout& layout) {
  return layout.ipv6 || sum_of(frame.first(layout.transport).subspan(layout.network)) == 0xffff;
}

void set_lengths(MutableBytes headers, const Layout& layout, std::size_t frame_length) {
  if (layout.is_udp()) {
    store_be16(headers, layout.transport + udp::length, frame_length - layout.transport);
  }
  if (layout.ipv6) {
    store_be16(headers, layout.network + ipv6::length, frame_length - layout.network - ipv6::size);
  } else {
    store_be16(headers, layout.network + ipv4::length, frame_length - layout.network);
    const auto ip = headers.subspan(layout.network, (headers[layout.network] & 0x0fU) * 4);
    store_be16(ip, ipv4::checksum, 0);
    store_be16(ip, ipv4::checksum, invert(sum_of(ip)));
  }
}

std::uint32_t flow_hash(Bytes frame, const Layout& layout, std::uint64_t seed) {
  if (layout.network == 0) {
    return static_cast<std::uint32_t>(mix(seed, load_be16(frame, ethernet_header - 2)));
  }
  std::uint64_t hash = seed;
  const Bytes addresses = ip_addresses(frame, layout);
  for (std::size_t at = 0; at < addresses.size(); at += 8)
    hash = mix(hash, load_le64(addresses, at));
  const std::uint64_t ports = layout.payload != 0 ? load_le32(frame, layout.transport) : 0;
  return static_cast<std::uint32_t>(mix(hash, ports << 8 | layout.protocol));
}

bool mark_congestion(MutableBytes frame, const Layout& layout) {
  if (layout.network == 0) return false;
  const MutableBytes ip = frame.subspan(layout.network);
  if ((ip[ipv4::tos] & ecn_bits(layout)) == 0) return false;
  const std::uint16_t before = load_be16(ip, 0);
  ip[ipv4::tos] |= ecn_bits(layout);
  if (!layout.ipv6) {
    const std::uint16_t sum = invert(load_be16(ip, ipv4::checksum));
    store_be16(ip, ipv4::checksum, invert(replace_term(sum, before, load_be16(ip, 0))));
  }
  return true;
}

}  // namespace usbeth::net
