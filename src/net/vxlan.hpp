// VXLAN (RFC 7348): a whole Ethernet frame behind UDP and eight bytes of its own.
#pragma once

#include <algorithm>
#include <cstdint>

#include "net/headers.hpp"

namespace usbeth::net {

inline constexpr std::size_t vxlan_header = 8;

// How many bytes come before the inner frame, or 0 if this is no VXLAN frame. It goes by the form,
// as tunnels use many ports.
inline std::uint16_t vxlan_headers(Bytes frame, const Layout& layout) {
  constexpr std::uint32_t only_an_id = 0x08000000;
  const std::size_t inner = layout.payload + vxlan_header;
  const bool found = layout.is_udp() && layout.payload != 0 && inner < frame.size() &&
                     load_be32(frame, layout.payload) == only_an_id && frame[inner - 1] == 0;
  return found ? static_cast<std::uint16_t>(inner) : 0;
}

// `earlier` is a VXLAN frame with this layout. Whether `later` has the same outer headers, but for
// the IPv4 ID and the checksums, and neither has a congestion mark.
inline bool in_same_tunnel(Bytes later, Bytes earlier, const Layout& layout) {
  if (later.size() != earlier.size() || has_congestion_mark(earlier, layout)) return false;
  const auto same = [&](std::size_t from, std::size_t to) {
    return std::ranges::equal(later.first(to).subspan(from), earlier.first(to).subspan(from));
  };
  const std::size_t ip = layout.network;
  const std::size_t udp_checksum = layout.transport + udp::checksum;
  if (!same(layout.payload, layout.payload + vxlan_header)) return false;
  if (layout.ipv6) return same(0, udp_checksum);
  return same(0, ip + ipv4::id) && same(ip + ipv4::fragment, ip + ipv4::checksum) &&
         same(ip + ipv4::addresses, udp_checksum);
}

}  // namespace usbeth::net
