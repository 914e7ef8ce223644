// Everything that the kernel forgets when an interface goes away, as plain values, and the means
// to give it to another interface.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/ip.hpp"
#include "netlink/link.hpp"
#include "netlink/neighbours.hpp"
#include "netlink/nft_hooks.hpp"
#include "netlink/traffic_control.hpp"

namespace usbeth::netlink {

// A root queueing discipline that the user chose.
struct Qdisc {
  std::uint32_t handle = 0;
  Attributes attributes;  // its kind and options
  bool operator==(const Qdisc&) const = default;
};

using Sysctls = std::map<std::string, std::string>;

struct InterfaceState {
  Link link;
  std::string parent;  // for a VLAN or macvlan
  std::string master;
  Sysctls ipv4_settings;  // /proc/sys/net/ipv4/conf/NAME/
  Sysctls ipv6_settings;
  std::vector<Address> addresses;
  std::vector<Neighbour> neighbours;
  std::vector<TcObject> traffic_control;
  Sysctls ipv4_neighbour_settings;  // /proc/sys/net/ipv4/neigh/NAME/
  Sysctls ipv6_neighbour_settings;
  std::string master_kind = "bridge";  // or "bond" or "vrf"
  MacAddress master_mac{};
  std::optional<Attributes> bridge_vlans;
  Attributes multicast_entries;           // the bridge's permanent ones
  std::vector<MacAddress> static_groups;  // those of `ip maddress add`

  // Whether a router or the user has given IPv6 a smaller one than the link has.
  bool has_own_ipv6_mtu() const {
    return ipv6_settings.contains("mtu") && ipv6_settings.at("mtu") != std::to_string(link.mtu);
  }
};

struct NetworkState {
  InterfaceState base;
  std::vector<InterfaceState> stacked;  // VLANs and macvlans, each after its parent
  std::vector<Route> routes;
  std::vector<std::string> not_carried;  // in words: what would be lost with the interface
  std::int64_t taken_at = 0;             // in seconds since boot; lifetimes count from here
  std::vector<NexthopObject> nexthops;
  std::vector<NftHook> hooks;
  std::vector<Mirror> mirrors;
  // A bridge or bond above it stays, but loses its neighbours. Only those are saved here.
  std::vector<InterfaceState> above;

  // The base, and then the stacked ones.
  std::vector<const InterfaceState*> interfaces() const;
  std::vector<Link> links() const;
  // Whether it has anything for add_carrier_state().
  bool needs_carrier() const;
};

// The folders of an interface's sysctls under /proc/sys/net, and where each is kept.
inline constexpr std::pair<const char*, Sysctls InterfaceState::*> sysctl_folders[]{
    {"ipv4/conf", &InterfaceState::ipv4_settings},
    {"ipv6/conf", &InterfaceState::ipv6_settings},
    {"ipv4/neigh", &InterfaceState::ipv4_neighbour_settings},
    {"ipv6/neigh", &InterfaceState::ipv6_neighbour_settings}};

enum class Detail {
  all,
  outline,  // much quicker: without nftables rules, and without the sysctls of stacked interfaces
};

// Changes nothing.
NetworkState save_network_state(int index, Detail detail = Detail::all);

// The interface, and then the VLANs and macvlans on it, each after its parent. Empty if it is gone.
std::vector<Link> with_stacked(const std::vector<Link>& all, int index);
InterfaceIndexes indexes_of(const std::vector<Link>& links);

enum class Role {
  original,  // gets everything
  // Keeps its own name and MAC address. Under another name than the original's it also keeps its
  // alias and queue length, and is brought up.
  tap,
};

// Gives the state to an interface, with or without carrier. Does as much as it can, and returns
// a line for each thing that it could not do. What has expired meanwhile is left out, and so are
// nexthop objects and their routes. Throws Error, and leaves the interface down, if the firewall
// would not apply to it.
std::vector<std::string> apply_network_state(const NetworkState& state, int index, Role role);

// What the kernel deletes when carrier goes: nexthop objects, their routes and managed neighbours.
// Also an MTU for IPv6 alone, which it resets when carrier first comes.
std::vector<std::string> add_carrier_state(const NetworkState& state, int index);

// Changes whenever the interface, or one above it that has such state, loses carrier. Empty while
// one of them has none.
std::optional<std::uint32_t> carrier_count(const NetworkState& state, int index);

// A line for each thing of an applied state that the interface lacks, or has with other settings.
Strings compare_network_state(const NetworkState& state, int index, Role role);

// A line for each difference in what a packet meets: the MTU, shaping, hooks and programs.
Strings compare_packet_path(const NetworkState& before, const NetworkState& after);

// Adds those of an applied state that have been removed since, but for routers' advertisements.
std::vector<std::string> add_addresses_and_routes(NetworkState state, int index);

// Takes an applied state off an interface that is to stay, and leaves that down.
void withdraw_network_state(const NetworkState& state, int index);

std::int64_t seconds_since_boot();
// The state as of now. With an address go the routes that need it, as in the kernel.
NetworkState without_expired(NetworkState state);

}  // namespace usbeth::netlink
