// Which interface has the address from which an adapter reaches its server: the adapter's own, or a
// bridge, bond, team, VLAN, macvlan or Open vSwitch port above it.
#pragma once

#include <string>
#include <vector>

#include "netlink/ip.hpp"
#include "netlink/link.hpp"

namespace usbeth::rig {

struct Subnet {
  std::vector<std::uint8_t> address;  // 4 or 16 bytes
  unsigned prefix_length = 0;
};

struct IpInterface {
  std::string name;
  std::vector<Subnet> own;     // of its addresses
  std::vector<Subnet> routed;  // of its routes
  bool open_vswitch = false;   // the kernel does not tell which ports are on which of its bridges
};

// The machine's interfaces as they were at one moment.
struct Topology {
  std::vector<netlink::Link> links;
  std::map<int, std::vector<netlink::Address>> addresses;
  std::map<std::string, std::vector<Subnet>> routed;

  static Topology read();
  // Those that can send IP through that interface, from the lowest up.
  std::vector<IpInterface> ip_interfaces_on(int index) const;
};

// The one with the best way to the numeric `server`. An address that the user gives goes to the
// lowest. Empty if there are none.
std::string choose_ip_interface(const std::vector<IpInterface>& choices, const std::string& server,
                                bool address_given);

}  // namespace usbeth::rig
