// An interface's IP addresses and routes, as plain values that can be given to another.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "netlink/netlink.hpp"

namespace usbeth::netlink {

// Seconds from when it was read; unset is for ever.
using Lifetime = std::optional<std::uint32_t>;

struct Address {
  std::uint8_t family = 0;
  std::vector<std::uint8_t> local;
  std::uint8_t prefix_length = 0;
  std::uint8_t scope = 0;
  std::uint32_t flags = 0;   // the IFA_F_ flags that a user can set
  std::string label_suffix;  // ":1" of "eth0:1"
  Lifetime preferred;
  Lifetime valid;
  Attributes attributes;  // peer, broadcast, metric and origin
  bool operator==(const Address&) const = default;
};

struct NextHop {
  std::string interface;
  bool onlink = false;
  std::uint8_t extra_weight = 0;
  Attributes attributes;  // gateway, realm and encapsulation
  bool operator==(const NextHop&) const = default;
};

struct Route {
  std::uint8_t family = 0;
  std::uint8_t prefix_length = 0;
  std::uint8_t source_length = 0;
  std::uint8_t tos = 0;
  std::uint8_t protocol = 0;
  std::uint8_t scope = 0;
  std::uint8_t type = 0;
  std::uint32_t table = 0;
  std::uint32_t metric = 0;
  bool wins_tie = false;  // it comes before another IPv4 route of the same prefix and metric
  Lifetime expires;
  std::vector<NextHop> hops;
  Attributes attributes;         // destination, source, preferred source, MTU and the like
  std::uint32_t nexthop_id = 0;  // if set, `hops` only tells where that object leads
  bool operator==(const Route&) const = default;
};

// What `ip nexthop` shows: a next hop that routes refer to by number, or a group of them.
struct NexthopObject {
  std::uint32_t id = 0;
  std::uint8_t family = 0;
  std::uint8_t protocol = 0;
  NextHop hop;  // a group has no interface, and its members among the attributes
  bool operator==(const NexthopObject&) const = default;
};

using InterfaceIndexes = std::map<std::string, int>;

std::string format_ip(Bytes address);
std::string describe(const Address& address);
std::string describe(const Route& route);

// In an order in which adding them gives the same order again.
std::vector<Address> list_addresses(Netlink& netlink, int index);
// Those of every interface, by its index.
std::map<int, std::vector<Address>> list_addresses(Netlink& netlink);
// Of every table, less the local routes that come with each address.
std::vector<Route> list_routes(Netlink& netlink);
// Groups come last.
std::vector<NexthopObject> list_nexthops(Netlink& netlink);
// Where the object with that id leads: one hop, or those of a group's members.
std::vector<NextHop> hops_of(std::uint32_t id, const std::vector<NexthopObject>& all);
// Empty if it has none.
std::vector<std::uint8_t> gateway_of(const NextHop& hop);
// Throws NetlinkError if there is no such interface.
int index_of_hop(const NextHop& hop, const InterfaceIndexes& indexes);

// These throw NetlinkError. Adding what is already there is no error.
// An IPv6 address is usable at once, with no duplicate address detection.
void add_address(Netlink& netlink, int index, const std::string& name, const Address& address);
void delete_address(Netlink& netlink, int index, const Address& address);
void add_route(Netlink& netlink, const Route& route, const InterfaceIndexes& indexes);
// The interface must have carrier, and the kernel deletes the object when it loses that.
void add_nexthop(Netlink& netlink, const NexthopObject& nexthop, const InterfaceIndexes& indexes);
void delete_route(Netlink& netlink, const Route& route, const InterfaceIndexes& indexes);

}  // namespace usbeth::netlink
