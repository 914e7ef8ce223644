#include "netlink/membership.hpp"

#include <netinet/in.h>
// The C library's header has to come before the kernel's.
#include <linux/if_bridge.h>
#include <linux/rtnetlink.h>

#include <cerrno>
#include <utility>

namespace usbeth::netlink {
namespace {

Attributes list_bridge_vlans(Netlink& netlink, int index) {
  const Message<ifinfomsg> request{
      {.ifi_family = AF_BRIDGE},
      {attribute(IFLA_EXT_MASK, std::uint32_t{RTEXT_FILTER_BRVLAN_COMPRESSED})}};
  for (const auto& [header, attributes] : netlink.dump<ifinfomsg>(RTM_GETLINK, request)) {
    if (header.ifi_index != index) continue;
    return only(nested_in(attributes, IFLA_AF_SPEC),
                {IFLA_BRIDGE_VLAN_INFO, IFLA_BRIDGE_VLAN_TUNNEL_INFO});
  }
  return {};
}

// Each as the attribute that adds it, with no port.
Attributes list_multicast_entries(Netlink& netlink, int index) {
  Attributes entries;
  for (const auto& message : netlink.dump<br_port_msg>(RTM_GETMDB, {{.family = AF_BRIDGE}})) {
    for (const Attribute& group : nested_in(message.attributes, MDBA_MDB)) {
      for (const Attribute& port : decode(group.data)) {
        const auto entry = value_of<br_mdb_entry>({port}, MDBA_MDB_ENTRY_INFO);
        if (!entry || std::cmp_not_equal(entry->ifindex, index)) continue;
        if (entry->state != MDB_PERMANENT) continue;
        entries.push_back({MDBA_SET_ENTRY, port.data});
        entries.back().data.resize(sizeof *entry);
      }
    }
  }
  edit_value<br_mdb_entry>(entries, MDBA_SET_ENTRY,
                           [](br_mdb_entry& entry) { entry.ifindex = entry.flags = 0; });
  return entries;
}

void write_bridge_vlans(Netlink& netlink, int index, const Attributes& wanted) {
  const auto send = [&](std::uint16_t type, const Attributes& vlans) {
    if (vlans.empty()) return;
    netlink.change<ifinfomsg>(
        type, 0,
        {{.ifi_family = AF_BRIDGE, .ifi_index = index}, {nested_attribute(IFLA_AF_SPEC, vlans)}});
  };
  // A new port is put in the bridge's default VLAN.
  const Attributes present = list_bridge_vlans(netlink, index);
  if (present == wanted) return;
  send(RTM_DELLINK, only(present, {IFLA_BRIDGE_VLAN_INFO}));
  send(RTM_SETLINK, wanted);
}

// A bond notes the address that a port comes with, and gives it its own. One that has lost its last
// port has a random address. A network manager may add the port at any moment, and an address that
// is set after that is not the bond's, so the port leaves again first.
void join_bond(Netlink& netlink, int index, int bond, const InterfaceState& saved) {
  const auto mac_of = [&](int each) { return find_link(netlink, each).value_or(Link{}).mac; };
  const auto own = value_of<MacAddress>(saved.link.port_settings, IFLA_BOND_SLAVE_PERM_HWADDR);
  for (int tries_left = 3;; --tries_left) {
    try {
      change_link(netlink, index, {.master = 0});
      change_link(netlink, index, {.up = false});
      if (own) change_link(netlink, index, {.mac = own});
      if (mac_of(bond) != saved.master_mac && own != saved.master_mac) {
        change_link(netlink, bond, {.mac = saved.master_mac});
      }
      change_link(netlink, index, {.master = bond});
      const bool shares_address = saved.link.mac == saved.master_mac;
      if (!shares_address || mac_of(index) == mac_of(bond) || tries_left == 0) return;
    } catch (const NetlinkError&) {
      if (tries_left == 0) throw;
    }
  }
}

Link require_master(Netlink& netlink, const InterfaceState& saved) {
  const auto master = find_link(netlink, saved.master);
  if (!master) throw NetlinkError(ENODEV, saved.master + " is gone");
  return *master;
}

}  // namespace

bool read_membership(Netlink& netlink, const Link& master, InterfaceState& saved) {
  if (master.kind != "bridge" && master.kind != "bond" && master.kind != "vrf") return false;
  saved.master = master.name;
  saved.master_kind = master.kind;
  saved.master_mac = master.mac;
  if (master.kind != "bridge") return true;
  saved.bridge_vlans = list_bridge_vlans(netlink, saved.link.index);
  saved.multicast_entries = list_multicast_entries(netlink, saved.link.index);
  return true;
}

Attributes settable_port_settings(const InterfaceState& saved) {
  Attributes reported = saved.link.port_settings;
  if (saved.master.empty() || saved.master_kind == "vrf") return {};
  if (saved.master_kind == "bond") {
    // Most modes refuse a priority, even the default.
    std::erase(reported, attribute(IFLA_BOND_SLAVE_PRIO, 0));
    return only(reported, {IFLA_BOND_SLAVE_QUEUE_ID, IFLA_BOND_SLAVE_PRIO});
  }
  return only(reported, {IFLA_BRPORT_PRIORITY,
                         IFLA_BRPORT_COST,
                         IFLA_BRPORT_MODE,
                         IFLA_BRPORT_GUARD,
                         IFLA_BRPORT_PROTECT,
                         IFLA_BRPORT_FAST_LEAVE,
                         IFLA_BRPORT_LEARNING,
                         IFLA_BRPORT_UNICAST_FLOOD,
                         IFLA_BRPORT_MCAST_FLOOD,
                         IFLA_BRPORT_BCAST_FLOOD,
                         IFLA_BRPORT_PROXYARP,
                         IFLA_BRPORT_PROXYARP_WIFI,
                         IFLA_BRPORT_MULTICAST_ROUTER,
                         IFLA_BRPORT_MCAST_TO_UCAST,
                         IFLA_BRPORT_GROUP_FWD_MASK,
                         IFLA_BRPORT_NEIGH_SUPPRESS,
                         IFLA_BRPORT_ISOLATED,
                         IFLA_BRPORT_LOCKED,
                         IFLA_BRPORT_VLAN_TUNNEL,
                         IFLA_BRPORT_BACKUP_PORT});
}

void join_master(Netlink& netlink, int index, const InterfaceState& saved) {
  const Link master = require_master(netlink, saved);
  if (master.kind == "bond") {
    join_bond(netlink, index, master.index, saved);
  } else if (find_link(netlink, index).value_or(Link{}).master != master.index) {
    change_link(netlink, index, {.master = master.index});
  }
  if (const Attributes settings = settable_port_settings(saved); !settings.empty()) {
    const Attributes info{nested_attribute(IFLA_INFO_SLAVE_DATA, settings)};
    netlink.change<ifinfomsg>(RTM_NEWLINK, 0,
                              {{.ifi_index = index}, {nested_attribute(IFLA_LINKINFO, info)}});
  }
  if (saved.bridge_vlans) write_bridge_vlans(netlink, index, *saved.bridge_vlans);
}

void add_multicast_entries(Netlink& netlink, int index, const InterfaceState& saved) {
  for (const Attribute& saved_entry : saved.multicast_entries) {
    Attributes entry{saved_entry};
    edit_value<br_mdb_entry>(entry, MDBA_SET_ENTRY, [&](br_mdb_entry& each) {
      each.ifindex = static_cast<std::uint32_t>(index);
    });
    const auto bridge = static_cast<std::uint32_t>(require_master(netlink, saved).index);
    netlink.create<br_port_msg>(RTM_NEWMDB, NLM_F_EXCL, {{AF_BRIDGE, bridge}, entry});
  }
}

}  // namespace usbeth::netlink
