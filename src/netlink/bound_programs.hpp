// What is tied to an interface from outside the network settings, and so cannot be carried.
#pragma once

#include <string>

#include "base/strings.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

// In words: its XDP and tcx programs.
Strings list_attachments(const Link& link);
// The kernel's, or one that rp-pppoe keeps in user space.
bool has_pppoe_session(const Link& link);

// Such as "dhcpd (process 412)": those with a packet socket bound to it, which the kernel unbinds
// for good. If the index changes too, also those with a TCP or UDP socket that is bound to it.
Strings list_bound_programs(const Link& link, bool index_changes);

}  // namespace usbeth::netlink
