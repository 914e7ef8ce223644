// What the kernel's interface gets at the hand-back.
#pragma once

#include "netlink/network_state.hpp"

namespace usbeth::takeover {

// A TAP that stands in for an interface is set up as that one would be, for months perhaps. So the
// kernel's interface gets the TAP's settings as they are at the end.
struct CarryBack {
  netlink::NetworkState found;  // the kernel's interface
  netlink::Link given;          // the TAP, as usbeth left it
  bool whole = true;            // the TAP got all that was found; if not, only hooks go back
  bool managed = false;         // NetworkManager gives each its own addresses and routes

  // What the kernel's interface is to have, if the TAP has `now`.
  netlink::NetworkState operator()(netlink::NetworkState now) const;
};

// Where nothing else goes back, a DHCP client still counts on the lease that it last got. This
// gives `found` the TAP's addresses and routes, but for those that the TAP had of its `own`.
netlink::NetworkState with_lease_of(const netlink::NetworkState& tap,
                                    const netlink::NetworkState& own, netlink::NetworkState found);

}  // namespace usbeth::takeover
