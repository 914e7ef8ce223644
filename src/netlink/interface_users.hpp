// Whether losing an interface could cut the user off from the machine.
#pragma once

#include <string>
#include <vector>

#include "netlink/neighbours.hpp"

namespace usbeth::netlink {

struct InterfaceUsers {
  bool default_route = false;
  std::vector<std::string> ssh_peers;        // IP addresses
  std::vector<NeighbourAddress> first_hops;  // of those routes and connections
  bool any() const { return default_route || !ssh_peers.empty(); }
};

// Counts the bridges, bonds and VLANs above the interface too. SSH is told from sockets, as sudo
// hides the environment: an established connection on port 22, or one that an SSH server holds.
InterfaceUsers find_interface_users(int index);

// Whether it has a master, or an address that reaches beyond its link.
bool is_set_up(int index);

}  // namespace usbeth::netlink
