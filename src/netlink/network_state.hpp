// Everything that the kernel forgets when an interface goes away, as plain values, and the means
// to give it to another interface.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "netlink/ip.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

// A permanent or proxy entry.
struct Neighbour {
  std::uint8_t family = 0;
  std::uint8_t flags = 0;
  Attributes attributes;  // its IP and MAC addresses
};

// A root queueing discipline that the user chose.
struct Qdisc {
  std::uint32_t handle = 0;
  Attributes attributes;  // its kind and options
  bool operator==(const Qdisc&) const = default;
};

struct InterfaceState {
  Link link;
  std::string parent;  // for a VLAN or macvlan
  std::string bridge;
  std::map<std::string, std::string> ipv4_settings;  // /proc/sys/net/ipv4/conf/NAME/
  std::map<std::string, std::string> ipv6_settings;
  std::vector<Address> addresses;
  std::vector<Neighbour> neighbours;
  std::optional<Qdisc> qdisc;
};

struct NetworkState {
  InterfaceState base;
  std::vector<InterfaceState> stacked;  // VLANs and macvlans, each after its parent
  std::vector<Route> routes;
  std::vector<std::string> not_carried;  // in words: what would be lost with the interface
  std::int64_t taken_at = 0;             // in seconds since boot; lifetimes count from here
};

// Changes nothing.
NetworkState save_network_state(int index);

enum class Role {
  original,  // gets everything
  tap,       // keeps its own name, alias, MAC address and queue length, and is brought up
};

// Gives the state to an interface, with or without carrier. Does as much as it can, and returns
// a line for each thing that it could not do. What has expired meanwhile is left out.
std::vector<std::string> apply_network_state(const NetworkState& state, int index, Role role);

// Adds those of an applied state that have been removed since, but for routers' advertisements.
std::vector<std::string> add_addresses_and_routes(NetworkState state, int index);

// Takes an applied state off an interface that is to stay, and leaves that down.
void withdraw_network_state(const NetworkState& state, int index);

std::int64_t seconds_since_boot();

}  // namespace usbeth::netlink
