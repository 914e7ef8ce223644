// Network interfaces: reading and changing their link-level settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "netlink/netlink.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::netlink {

struct Link {
  int index = 0;
  std::string name;
  std::string alias;
  bool up = false;
  bool carrier = false;
  bool promiscuous = false;  // for any reason: `ip link`, a bridge, a packet socket, a macvlan
  unsigned modes = 0;        // IFF_NOARP, IFF_PROMISC, IFF_ALLMULTI and IFF_MULTICAST, as set
  std::uint32_t mtu = 0;
  MacAddress mac{};
  std::uint32_t txqueuelen = 0;
  std::uint32_t gso_max_size = 0;
  bool has_xdp = false;
  int master = 0;                       // the bridge or bond that it belongs to
  int parent = 0;                       // the interface that it is stacked on
  std::optional<int> parent_namespace;  // set if the parent is in another network namespace
  std::string kind;                     // "vlan", "bridge", "tun"...; empty for hardware
  Attributes kind_settings;
  Attributes port_settings;  // as a member of its master
  std::vector<std::string> alternative_names;
  std::uint32_t group = 0;
  std::vector<std::uint8_t> ipv6_token;  // empty if it has none
  std::uint32_t carrier_changes = 0;
};

// What is left unset stays as it is.
struct LinkChange {
  std::optional<std::string> name;
  std::optional<std::string> alias;
  std::optional<bool> up;
  std::optional<unsigned> modes;
  std::optional<std::uint32_t> mtu;
  std::optional<MacAddress> mac;
  std::optional<std::uint32_t> txqueuelen;
  std::optional<std::uint32_t> gso_max_size;
  std::optional<int> master;  // 0 leaves it
  std::optional<std::uint32_t> group;
};

// Whether the kernel would accept `name` for an interface, as it stands.
bool is_interface_name(std::string_view name);

std::optional<Link> find_link(Netlink& netlink, int index);
std::optional<Link> find_link(Netlink& netlink, std::string_view name);
std::vector<Link> list_links(Netlink& netlink);
// The interface and everything above it: its master, what is stacked on either, and so on.
std::vector<Link> links_resting_on(const std::vector<Link>& all, int index);
// Such as "eth2", given "eth".
std::string unused_name(std::string_view prefix);
// The interfaces in other network namespaces that are stacked on one in this. Needs
// CAP_SYS_ADMIN, and finds none without it.
std::vector<Link> list_links_stacked_from_outside();

// Whether this process has the privilege to change the interface.
bool may_change_link(Netlink& netlink, int index);

// These throw NetlinkError.
void change_link(Netlink& netlink, int index, const LinkChange& change);
void delete_link(Netlink& netlink, int index);
void add_alternative_name(Netlink& netlink, int index, const std::string& name);
void delete_alternative_name(Netlink& netlink, int index, const std::string& name);
// The interface must accept router advertisements.
void set_ipv6_token(Netlink& netlink, int index, const std::vector<std::uint8_t>& token);

}  // namespace usbeth::netlink
