// The multicast groups that interfaces are in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "usbeth/mac_address.hpp"

namespace usbeth::netlink {

struct LinkGroup {
  int index = 0;
  MacAddress mac{};
  unsigned users = 0;
  bool is_static = false;  // no socket holds it
};

std::vector<LinkGroup> list_link_groups();
// Throws Error.
void add_static_group(const std::string& interface, const MacAddress& group);

struct IpGroup {
  int index = 0;
  std::vector<std::uint8_t> address;
  unsigned users = 0;
  bool operator==(const IpGroup&) const = default;
};

// Of IPv4 and IPv6, without what the kernel joins by itself.
std::vector<IpGroup> list_joined_groups();

}  // namespace usbeth::netlink
