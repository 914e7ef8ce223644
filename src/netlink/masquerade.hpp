// The kernel forgets masqueraded connections when their interface goes. These enter them again as
// plain source NAT, with the same address and port, which the kernel ties to no interface.
#pragma once

#include <cstdint>
#include <vector>

#include "netlink/link.hpp"

namespace usbeth::netlink {

struct TrackedConnection {
  std::uint8_t family = 0;
  Attributes attributes;
};

// Those that have passed NAT, and that leave with an address of one of these interfaces. Throws
// Error if there may be any, and the kernel cannot list them.
std::vector<TrackedConnection> list_masqueraded(const std::vector<Link>& links);

// Call it while no frame can reach them. Throws Error, after trying all, if any is lost.
void enter_again(const std::vector<TrackedConnection>& connections);

}  // namespace usbeth::netlink
