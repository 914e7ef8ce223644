// The neighbour tables of ARP and IPv6, and a bridge's forwarding entries, which share their form.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "netlink/netlink.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::netlink {

// An entry that the user made.
struct Neighbour {
  std::uint8_t family = 0;
  std::uint8_t flags = 0;
  Attributes attributes;       // its IP and MAC addresses, or in a bridge its MAC address and VLAN
  std::uint16_t state = 0x80;  // NUD_PERMANENT
  bool managed() const { return state == 0; }
};

// By the index of their interface.
using Neighbours = std::map<int, std::vector<Neighbour>>;

// Permanent, managed and proxy entries, and the bridges' static ones for those ports.
Neighbours list_neighbours(Netlink& netlink, const std::map<int, MacAddress>& bridge_ports);
std::string describe(const Neighbour& neighbour);
// Throws NetlinkError.
void add_neighbour(Netlink& netlink, int index, const Neighbour& neighbour);

// A host on an interface's own network.
struct NeighbourAddress {
  std::string interface;
  std::vector<std::uint8_t> ip;
  bool operator==(const NeighbourAddress&) const = default;
};

// Has the kernel send ARP requests or neighbour solicitations. Only an answer to one of those makes
// an entry reachable, so that proves the way out as well as the way in.
class NeighbourProbe {
 public:
  // Leaves out those with a permanent entry, which the kernel never asks.
  explicit NeighbourProbe(std::vector<NeighbourAddress> hosts);

  const std::vector<NeighbourAddress>& hosts() const { return hosts_; }
  // Whether one of them has answered. If not, it asks again.
  bool answered();
  // Makes the next call ask, whatever has answered.
  void start_over() { asked_ = false; }

 private:
  std::vector<NeighbourAddress> hosts_;
  bool asked_ = false;
};

}  // namespace usbeth::netlink
