#include "netlink/neighbours.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <utility>

#include "netlink/ip.hpp"
#include "netlink/link.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

Message<ndmsg> neighbour_message(Netlink& netlink, const NeighbourAddress& host) {
  return {{.ndm_family = host.ip.size() == 4 ? std::uint8_t{AF_INET} : std::uint8_t{AF_INET6},
           .ndm_ifindex = find_link(netlink, host.interface).value_or(Link{}).index},
          {{NDA_DST, host.ip}}};
}

bool is_managed(const Attributes& attributes) {
  return (value_of<std::uint32_t>(attributes, NDA_FLAGS_EXT).value_or(0) & NTF_EXT_MANAGED) != 0;
}

// Its state is NUD_NONE if there is none.
Message<ndmsg> neighbour_entry(Netlink& netlink, const NeighbourAddress& host) {
  try {
    return netlink.get(RTM_GETNEIGH, neighbour_message(netlink, host));
  } catch (const NetlinkError&) {
    return {};
  }
}

// The port's own address is entered by the bridge itself.
void add_forwarding_entries(Netlink& netlink, const std::map<int, MacAddress>& ports,
                            Neighbours& all) {
  for (const auto& [header, attributes] :
       netlink.dump<ndmsg>(RTM_GETNEIGH, {{.ndm_family = AF_BRIDGE}})) {
    const auto port = ports.find(header.ndm_ifindex);
    if (port == ports.end() || data_of(attributes, NDA_MASTER).empty()) continue;
    const bool learnt = (header.ndm_state & (NUD_PERMANENT | NUD_NOARP)) == 0;
    if (learnt && (header.ndm_flags & NTF_EXT_LEARNED) == 0) continue;
    if (value_of<MacAddress>(attributes, NDA_LLADDR) == port->second) continue;
    const int flags = NTF_MASTER | (header.ndm_flags & (NTF_STICKY | NTF_EXT_LEARNED));
    all[port->first].push_back({AF_BRIDGE, static_cast<std::uint8_t>(flags),
                                only(attributes, {NDA_LLADDR, NDA_VLAN}),
                                learnt ? std::uint16_t{NUD_REACHABLE} : header.ndm_state});
  }
}

}  // namespace

Neighbours list_neighbours(Netlink& netlink, const std::map<int, MacAddress>& bridge_ports) {
  Neighbours all;
  for (const std::uint8_t table : {std::uint8_t{0}, std::uint8_t{NTF_PROXY}}) {
    for (const auto& [header, attributes] :
         netlink.dump<ndmsg>(RTM_GETNEIGH, {{.ndm_flags = table}})) {
      auto& neighbours = all[header.ndm_ifindex];
      if (is_managed(attributes)) {
        neighbours.push_back(
            {header.ndm_family, 0, only(attributes, {NDA_DST, NDA_FLAGS_EXT}), NUD_NONE});
      } else if (table == NTF_PROXY || (header.ndm_state & NUD_PERMANENT) != 0) {
        const auto flags = static_cast<std::uint8_t>(header.ndm_flags & (NTF_PROXY | NTF_ROUTER));
        neighbours.push_back({header.ndm_family, flags, only(attributes, {NDA_DST, NDA_LLADDR})});
      }
    }
  }
  if (!bridge_ports.empty()) add_forwarding_entries(netlink, bridge_ports, all);
  return all;
}

std::string describe(const Neighbour& neighbour) {
  const Attributes& attributes = neighbour.attributes;
  if (neighbour.family != AF_BRIDGE) return "neighbour " + format_ip(data_of(attributes, NDA_DST));
  const auto vlan = value_of<std::uint16_t>(attributes, NDA_VLAN);
  return "the bridge's entry for " +
         format_mac(value_of<MacAddress>(attributes, NDA_LLADDR).value_or(MacAddress{})) +
         (vlan ? " in VLAN " + std::to_string(*vlan) : "");
}

void add_neighbour(Netlink& netlink, int index, const Neighbour& neighbour) {
  const ndmsg header{.ndm_family = neighbour.family,
                     .ndm_ifindex = index,
                     .ndm_state = neighbour.state,
                     .ndm_flags = neighbour.flags};
  netlink.create<ndmsg>(RTM_NEWNEIGH, NLM_F_REPLACE, {header, neighbour.attributes});
}

NeighbourProbe::NeighbourProbe(std::vector<NeighbourAddress> hosts) : hosts_(std::move(hosts)) {
  Netlink netlink;
  std::erase_if(hosts_, [&](const NeighbourAddress& host) {
    return (neighbour_entry(netlink, host).header.ndm_state & (NUD_PERMANENT | NUD_NOARP)) != 0;
  });
}

bool NeighbourProbe::answered() {
  Netlink netlink;
  const bool asked = std::exchange(asked_, true);
  for (const NeighbourAddress& host : hosts_) {
    const auto entry = neighbour_entry(netlink, host);
    const unsigned state = entry.header.ndm_state;
    if (asked && state == NUD_REACHABLE) return true;
    // The kernel keeps asking for a managed one by itself.
    if (state == NUD_INCOMPLETE || state == NUD_PERMANENT || is_managed(entry.attributes)) continue;
    try {
      // With an address at hand, the kernel would not ask for some seconds.
      auto request = neighbour_message(netlink, host);
      if (state != NUD_NONE) netlink.change(RTM_DELNEIGH, 0, request);
      request.header.ndm_flags = NTF_USE;
      netlink.create(RTM_NEWNEIGH, NLM_F_REPLACE, request);
    } catch (const NetlinkError& error) {
      log::debug("cannot ask for " + format_ip(host.ip) + ": " + error.what());
    }
  }
  return false;
}

}  // namespace usbeth::netlink
