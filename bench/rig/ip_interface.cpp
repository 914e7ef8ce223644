#include "rig/ip_interface.hpp"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <tuple>

#include "rig/path.hpp"

namespace usbeth::rig {
namespace {

constexpr std::string_view open_vswitch_kind = "openvswitch";

// The longest prefix among those that hold the address, or -1.
int longest_match(const std::vector<Subnet>& subnets, const std::vector<std::uint8_t>& address) {
  int longest = -1;
  for (const auto& [start, length] : subnets) {
    bool holds = start.size() == address.size();
    for (unsigned bit = 0; holds && bit < length; ++bit) {
      holds = ((start.at(bit / 8) ^ address.at(bit / 8)) & 0x80U >> bit % 8) == 0;
    }
    if (holds) longest = std::max(longest, static_cast<int>(length));
  }
  return longest;
}

}  // namespace

Topology Topology::read() {
  netlink::Netlink netlink;
  Topology topology{netlink::list_links(netlink), netlink::list_addresses(netlink)};
  for (const netlink::Route& route : netlink::list_routes(netlink)) {
    if (route.type != RTN_UNICAST) continue;
    const Bytes destination = netlink::data_of(route.attributes, RTA_DST);
    Subnet subnet{{destination.begin(), destination.end()}, route.prefix_length};
    subnet.address.resize(route.family == AF_INET ? 4 : 16);  // a default route has none
    for (const auto& hop : route.hops) topology.routed[hop.interface].push_back(subnet);
  }
  return topology;
}

std::vector<IpInterface> Topology::ip_interfaces_on(int index) const {
  const auto kind_of = [&](int each) {
    const auto link = std::ranges::find(links, each, &netlink::Link::index);
    return link == links.end() ? "" : link->kind;
  };
  const auto is_master = [&](const netlink::Link& link) {
    return std::ranges::count(links, link.index, &netlink::Link::master) != 0;
  };
  std::vector<netlink::Link> above = netlink::links_resting_on(links, index);
  // Open vSwitch makes one datapath the master of all its ports. The addresses are on its internal
  // ports, which have no master.
  const auto is_datapath = [&](const netlink::Link& link) {
    return link.kind == open_vswitch_kind && is_master(link);
  };
  const bool in_open_vswitch = std::ranges::any_of(above, is_datapath);
  for (const netlink::Link& link : links) {
    if (!in_open_vswitch || link.kind != open_vswitch_kind) continue;
    std::ranges::copy(netlink::links_resting_on(links, link.index), std::back_inserter(above));
  }

  std::vector<IpInterface> found;
  for (const netlink::Link& link : above) {
    // A master takes what its ports receive, but a VRF only chooses their routing table.
    const bool is_port = link.master != 0 && kind_of(link.master) != "vrf";
    if (is_port || is_datapath(link) || (link.kind == "vrf" && link.index != index)) continue;
    IpInterface& each = found.emplace_back(
        IpInterface{.name = link.name, .open_vswitch = link.kind == open_vswitch_kind});
    if (routed.contains(link.name)) each.routed = routed.at(link.name);
    if (!addresses.contains(link.index)) continue;
    for (const netlink::Address& address : addresses.at(link.index)) {
      if (address.family == AF_INET || address.scope == RT_SCOPE_UNIVERSE)
        each.own.push_back({address.local, address.prefix_length});
    }
  }
  return found;
}

std::string choose_ip_interface(const std::vector<IpInterface>& choices, const std::string& server,
                                bool address_given) {
  if (choices.empty()) return {};
  if (address_given && !choices.front().open_vswitch) return choices.front().name;
  const auto address = read_address(server + "/32").local;
  const auto merit = [&](const IpInterface& each) {
    const bool addressed = std::ranges::any_of(
        each.own, [&](const Subnet& own) { return own.address.size() == address.size(); });
    return std::tuple(
        addressed, std::max(longest_match(each.own, address), longest_match(each.routed, address)));
  };
  return std::ranges::max_element(choices, {}, merit)->name;
}

}  // namespace usbeth::rig
