// An interface's place in a bridge, a bond or a VRF. Private to this folder.
#pragma once

#include "netlink/network_state.hpp"

namespace usbeth::netlink {

// Returns false for any other kind of master.
bool read_membership(Netlink& netlink, const Link& master, InterfaceState& saved);
// Those of the link's port_settings that a user can set.
Attributes settable_port_settings(const InterfaceState& saved);

// These throw NetlinkError. Joining a bond brings the interface up.
void join_master(Netlink& netlink, int index, const InterfaceState& saved);
// Once it is up.
void add_multicast_entries(Netlink& netlink, int index, const InterfaceState& saved);

}  // namespace usbeth::netlink
