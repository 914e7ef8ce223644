// What is tied to interfaces from outside the network settings, and cannot be carried.
#pragma once

#include <vector>

#include "base/strings.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

// In words: their XDP and tcx programs, and multicast routing.
Strings list_attachments(const std::vector<Link>& links);
// The kernel's, and those that rp-pppoe keeps in user space.
Strings list_pppoe_sessions(const std::vector<Link>& links);

}  // namespace usbeth::netlink
