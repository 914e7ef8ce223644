// A TAP that stands in for an interface is set up as that one would be, for months perhaps. So the
// kernel's interface gets the TAP's settings as they are at the end.
#pragma once

#include "netlink/network_state.hpp"

namespace usbeth::takeover {

struct CarryBack {
  netlink::NetworkState found;  // the kernel's interface
  netlink::Link given;          // the TAP, as usbeth left it
  bool whole = true;            // the TAP got all that was found; if not, only hooks go back
  bool managed = false;         // NetworkManager gives each its own addresses and routes

  // What the kernel's interface is to have, if the TAP has `now`.
  netlink::NetworkState operator()(netlink::NetworkState now) const;
};

}  // namespace usbeth::takeover
