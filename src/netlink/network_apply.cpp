// The order matters. A name and a MAC address may need the interface down. The MTU and the IP
// settings come before it goes up, as they decide what IPv6 does then. Stacked interfaces need
// their parent up, and routes need the addresses and the routes to their gateways.
#include <fmt/core.h>
#include <linux/if_vlan.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cerrno>
#include <ranges>

#include "host/system_files.hpp"
#include "netlink/network_state.hpp"
#include "netlink/qdisc.hpp"

namespace usbeth::netlink {
namespace {

InterfaceIndexes map_interfaces(Netlink& netlink, const NetworkState& state, int index) {
  InterfaceIndexes indexes;
  for (const auto& link : list_links(netlink)) indexes[link.name] = link.index;
  indexes[state.base.link.name] = index;
  return indexes;
}

// The kernel reports more than it accepts: a macvlan's counts, and a mask of all bits for a VLAN.
Attributes settings_to_create(const Link& link) {
  const Attributes& reported = link.kind_settings;
  if (link.kind == "macvlan") return only(reported, {IFLA_MACVLAN_MODE, IFLA_MACVLAN_FLAGS});
  Attributes settings = only(
      reported, {IFLA_VLAN_ID, IFLA_VLAN_PROTOCOL, IFLA_VLAN_EGRESS_QOS, IFLA_VLAN_INGRESS_QOS});
  const auto flags = value_of<std::uint32_t>(reported, IFLA_VLAN_FLAGS).value_or(0);
  settings.push_back(
      attribute(IFLA_VLAN_FLAGS, ifla_vlan_flags{flags, flags | VLAN_FLAG_REORDER_HDR}));
  return settings;
}

class StateWriter {
 public:
  StateWriter(const NetworkState& state, int index)
      : state_(state), indexes_(map_interfaces(netlink_, state, index)) {}

  std::vector<std::string> write(Role role) {
    attempt("configure " + state_.base.link.name, [&] { write_interface(state_.base, role); });
    for (const auto& saved : state_.stacked) {
      attempt(fmt::format("recreate {} {}", saved.link.kind, saved.link.name), [&] {
        create_stacked(saved);
        write_interface(saved, Role::original);
      });
    }
    write_routes();
    return problems_;
  }

  std::vector<std::string> write_addresses_and_routes() {
    const std::string& name = state_.base.link.name;
    attempt("configure " + name, [&] { write_addresses(state_.base, read_link(index_of(name))); });
    write_routes();
    return problems_;
  }

 private:
  template <typename Step>
  void attempt(std::string_view what, Step step) {
    try {
      step();
    } catch (const Error& error) {
      problems_.push_back(fmt::format("cannot {}: {}", what, error.what()));
    }
  }

  int index_of(const std::string& name) const {
    const auto found = indexes_.find(name);
    if (found == indexes_.end()) throw Error(name + " is gone");
    return found->second;
  }

  Link read_link(int index) {
    const auto link = find_link(netlink_, index);
    if (!link) throw Error("it is gone");
    return *link;
  }

  Lifetime aged(Lifetime lifetime) const {
    if (!lifetime) return lifetime;
    return static_cast<std::uint32_t>(std::max<std::int64_t>(*lifetime - age_, 0));
  }

  void create_stacked(const InterfaceState& saved) {
    const Link& link = saved.link;
    indexes_.erase(link.name);
    const int parent = index_of(saved.parent);
    const Attributes info{text_attribute(IFLA_INFO_KIND, link.kind),
                          nested_attribute(IFLA_INFO_DATA, settings_to_create(link))};
    netlink_.create<ifinfomsg>(
        RTM_NEWLINK, NLM_F_EXCL,
        {{},
         {text_attribute(IFLA_IFNAME, link.name), attribute(IFLA_LINK, parent),
          nested_attribute(IFLA_LINKINFO, info)}});
    const auto made = find_link(netlink_, link.name);
    if (!made || made->parent != parent) throw Error("another interface has its name");
    indexes_[link.name] = made->index;
  }

  void write_interface(const InterfaceState& saved, Role role) {
    const int index = index_of(saved.link.name);
    if (role == Role::original) write_identity(saved.link, read_link(index));
    const Link now = read_link(index);
    if (now.mtu != saved.link.mtu) set(now, "MTU", {.mtu = saved.link.mtu});
    if (now.modes != saved.link.modes) set(now, "flags", {.modes = saved.link.modes});
    write_ip_settings("ipv4", now.name, saved.ipv4_settings);
    write_ip_settings("ipv6", now.name, saved.ipv6_settings);
    if (!saved.bridge.empty()) {
      attempt(fmt::format("put {} in bridge {}", now.name, saved.bridge),
              [&] { join_bridge(saved, index); });
    }
    if (saved.qdisc) {
      attempt("set the qdisc of " + now.name, [&] {
        reset_root_qdisc(netlink_, index);  // some kinds cannot be changed in place
        set_root_qdisc(netlink_, index, saved.qdisc->handle, saved.qdisc->attributes);
      });
    }
    const bool up = saved.link.up || role == Role::tap;
    if (now.up != up) set(now, "state", {.up = up});
    write_addresses(saved, now);
    write_neighbours(saved, now);
  }

  void set(const Link& link, std::string_view what, const LinkChange& change) {
    attempt(fmt::format("set the {} of {}", what, link.name),
            [&] { change_link(netlink_, link.index, change); });
  }

  void write_identity(const Link& saved, const Link& now) {
    if (now.up && (now.name != saved.name || now.mac != saved.mac)) {
      set(now, "state", {.up = false});
    }
    if (now.mac != saved.mac) set(now, "MAC address", {.mac = saved.mac});
    if (now.alias != saved.alias) set(now, "alias", {.alias = saved.alias});
    if (now.txqueuelen != saved.txqueuelen) {
      set(now, "queue length", {.txqueuelen = saved.txqueuelen});
    }
    if (now.gso_max_size != saved.gso_max_size) {
      set(now, "segmentation limit", {.gso_max_size = saved.gso_max_size});
    }
    if (now.name != saved.name) {
      attempt(fmt::format("rename {} to {}", now.name, saved.name),
              [&] { change_link(netlink_, now.index, {.name = saved.name}); });
    }
  }

  // Backwards through the alphabet, as addr_gen_mode may need stable_secret.
  void write_ip_settings(std::string_view ip, const std::string& name,
                         const std::map<std::string, std::string>& settings) {
    const host::SystemFiles files;
    for (const auto& [key, value] : std::views::reverse(settings)) {
      const std::string path = fmt::format("/proc/sys/net/{}/conf/{}/{}", ip, name, key);
      if (files.read(path) == value) continue;
      if (const auto error = files.write(path, value)) {
        problems_.push_back(fmt::format("cannot set {}: {}", path, error.message()));
      }
    }
  }

  void join_bridge(const InterfaceState& saved, int index) {
    change_link(netlink_, index, {.master = index_of(saved.bridge)});
    const auto settings =
        only(saved.link.port_settings,
             {IFLA_BRPORT_PRIORITY, IFLA_BRPORT_COST, IFLA_BRPORT_MODE, IFLA_BRPORT_GUARD,
              IFLA_BRPORT_PROTECT, IFLA_BRPORT_FAST_LEAVE, IFLA_BRPORT_LEARNING,
              IFLA_BRPORT_UNICAST_FLOOD, IFLA_BRPORT_MCAST_FLOOD, IFLA_BRPORT_BCAST_FLOOD,
              IFLA_BRPORT_PROXYARP, IFLA_BRPORT_MULTICAST_ROUTER, IFLA_BRPORT_MCAST_TO_UCAST,
              IFLA_BRPORT_GROUP_FWD_MASK, IFLA_BRPORT_NEIGH_SUPPRESS, IFLA_BRPORT_ISOLATED,
              IFLA_BRPORT_LOCKED});
    const Attributes info{nested_attribute(IFLA_INFO_SLAVE_DATA, settings)};
    netlink_.change<ifinfomsg>(RTM_NEWLINK, 0,
                               {{.ifi_index = index}, {nested_attribute(IFLA_LINKINFO, info)}});
  }

  void write_addresses(const InterfaceState& saved, const Link& now) {
    for (Address address : saved.addresses) {
      address.preferred = aged(address.preferred);
      address.valid = aged(address.valid);
      if (address.valid == 0U) {
        expired_.push_back(address.local);
        continue;
      }
      attempt(fmt::format("add {} to {}", describe(address), now.name),
              [&] { add_address(netlink_, now.index, now.name, address); });
    }
  }

  void write_neighbours(const InterfaceState& saved, const Link& now) {
    for (const auto& neighbour : saved.neighbours) {
      const ndmsg header{.ndm_family = neighbour.family,
                         .ndm_ifindex = now.index,
                         .ndm_state = NUD_PERMANENT,
                         .ndm_flags = neighbour.flags};
      attempt("add neighbour " + format_ip(data_of(neighbour.attributes, NDA_DST)), [&] {
        netlink_.create<ndmsg>(RTM_NEWNEIGH, NLM_F_REPLACE, {header, neighbour.attributes});
      });
    }
  }

  // A route may need another, so those that fail are tried again while any succeeds.
  void write_routes() {
    std::vector<Route> pending = state_.routes;
    for (auto& route : pending) route.expires = aged(route.expires);
    std::erase_if(pending, [this](const Route& route) {
      const Bytes source = data_of(route.attributes, RTA_PREFSRC);
      return route.expires == 0U ||
             std::ranges::count(expired_, std::vector(source.begin(), source.end())) != 0;
    });
    const std::size_t earlier = problems_.size();
    const auto add = [this](const Route& route) {
      const std::size_t before = problems_.size();
      attempt("add the route " + describe(route), [&] { add_route(netlink_, route, indexes_); });
      return problems_.size() == before;
    };
    do {
      problems_.resize(earlier);
    } while (std::erase_if(pending, add) != 0);
  }

  const NetworkState& state_;
  Netlink netlink_;
  InterfaceIndexes indexes_;
  std::int64_t age_ = seconds_since_boot() - state_.taken_at;
  std::vector<std::vector<std::uint8_t>> expired_;  // addresses
  std::vector<std::string> problems_;
};

// The user may have removed any part already.
template <typename Step>
void remove_if_there(Step step) {
  try {
    step();
  } catch (const NetlinkError& error) {
    if (error.code() == EPERM) throw;
  }
}

}  // namespace

std::vector<std::string> apply_network_state(const NetworkState& state, int index, Role role) {
  return StateWriter(state, index).write(role);
}

std::vector<std::string> add_addresses_and_routes(NetworkState state, int index) {
  Netlink netlink;
  for (const Address& present : list_addresses(netlink, index)) {
    std::erase_if(state.base.addresses,
                  [&](const Address& each) { return each.local == present.local; });
  }
  std::erase_if(state.routes, [](const Route& route) { return route.protocol == RTPROT_RA; });
  return StateWriter(state, index).write_addresses_and_routes();
}

void withdraw_network_state(const NetworkState& state, int index) {
  Netlink netlink;
  const auto indexes = map_interfaces(netlink, state, index);
  for (const auto& route : state.routes) {
    remove_if_there([&] { delete_route(netlink, route, indexes); });
  }
  for (const auto& saved : state.stacked) {
    const auto link = find_link(netlink, saved.link.name);
    if (link && link->parent == index) delete_link(netlink, link->index);
  }
  for (const auto& address : state.base.addresses) {
    remove_if_there([&] { delete_address(netlink, index, address); });
  }
  if (state.base.qdisc) reset_root_qdisc(netlink, index);
  // Going down drops the neighbours.
  change_link(netlink, index, {.up = false, .master = 0});
}

}  // namespace usbeth::netlink
