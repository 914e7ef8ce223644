// The order matters. Every interface is made and set up while it is down, and the firewall is
// hooked on, before any comes up. The MTU and the IP settings decide what IPv6 does then. Routes
// need the addresses, and the routes to their gateways.
#include <fmt/core.h>
#include <linux/if_vlan.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <set>

#include "host/system_files.hpp"
#include "netlink/fence.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/identity.hpp"
#include "netlink/membership.hpp"
#include "netlink/multicast.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::netlink {
namespace {

InterfaceIndexes map_interfaces(Netlink& netlink, const NetworkState& state, int index) {
  InterfaceIndexes indexes = indexes_of(list_links(netlink));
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
      : state_(without_expired(state)), indexes_(map_interfaces(netlink_, state, index)) {}

  std::vector<std::string> write(Role role) {
    attempt("configure " + state_.base.link.name, [&] { write_settings(state_.base, role); });
    if (role == Role::original) check_name();
    for (const auto& saved : state_.stacked) {
      attempt(fmt::format("recreate {} {}", saved.link.kind, saved.link.name), [&] {
        create_stacked(saved);
        write_settings(saved, Role::original);
      });
    }
    for_each_interface([this](const auto& saved, const Link& now) { write_shaping(saved, now); });
    write_mirrors();
    write_hooks();
    if (role == Role::original) lower_fence(state_.base.link.index);
    for_each_interface([&](const InterfaceState& saved, const Link& now) {
      bring_up(saved, now, saved.link.up || (role == Role::tap && now.name != saved.link.name));
    });
    for (const InterfaceState& saved : state_.above) write_neighbours(saved, false);
    write_routes(false);
    return problems_;
  }

  std::vector<std::string> write_carrier_state() {
    for (const InterfaceState* saved : state_.interfaces()) write_neighbours(*saved, true);
    for_each_interface([this](const auto& saved, const Link& now) { write_ipv6_mtu(saved, now); });
    for (const InterfaceState& saved : state_.above) write_neighbours(saved, true);
    for (const NexthopObject& each : state_.nexthops) {
      attempt(fmt::format("add nexthop {}", each.id),
              [&] { add_nexthop(netlink_, each, indexes_); });
    }
    write_routes(true);
    return problems_;
  }

  std::vector<std::string> write_addresses_and_routes() {
    const std::string& name = state_.base.link.name;
    attempt("configure " + name, [&] { write_addresses(state_.base, read_link(index_of(name))); });
    write_routes(false);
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

  // Those that are there.
  template <typename Step>
  void for_each_interface(Step step) {
    for (const InterfaceState* saved : state_.interfaces()) {
      const auto found = indexes_.find(saved->link.name);
      if (found == indexes_.end()) continue;
      if (const auto now = find_link(netlink_, found->second)) step(*saved, *now);
    }
  }

  Renumbering renumbering() const {
    Renumbering numbers;
    for (const InterfaceState* saved : state_.interfaces()) {
      const auto found = indexes_.find(saved->link.name);
      if (found != indexes_.end()) numbers[saved->link.index] = found->second;
    }
    return numbers;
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

  void create_stacked(const InterfaceState& saved) {
    const Link& link = saved.link;
    indexes_.erase(link.name);
    const int parent = index_of(saved.parent);
    // A network manager may have been quicker, and sockets and rules need the old index.
    const auto early = find_link(netlink_, link.name);
    if (early && early->parent == parent && !find_link(netlink_, link.index)) {
      delete_link(netlink_, early->index);
    }
    const Attributes info{text_attribute(IFLA_INFO_KIND, link.kind),
                          nested_attribute(IFLA_INFO_DATA, settings_to_create(link))};
    const bool is_new = netlink_.create<ifinfomsg>(
        RTM_NEWLINK, NLM_F_EXCL,
        {{.ifi_index = find_link(netlink_, link.index) ? 0 : link.index},
         {text_attribute(IFLA_IFNAME, link.name), attribute(IFLA_LINK, parent),
          nested_attribute(IFLA_LINKINFO, info)}});
    const auto made = find_link(netlink_, link.name);
    if (!made || made->parent != parent) throw Error("another interface has its name");
    indexes_[link.name] = made->index;
    if (is_new) made_.insert(link.name);
  }

  void write_settings(const InterfaceState& saved, Role role) {
    const Link& wanted = saved.link;
    const int index = index_of(wanted.name);
    if (role == Role::original) write_identity(wanted, read_link(index));
    const Link now = read_link(index);
    if (role == Role::original || now.name == wanted.name) {
      if (now.alias != wanted.alias) set(now, "alias", {.alias = wanted.alias});
      // A TAP's queue length is also the size of its ring, which must hold a whole batch.
      const std::uint32_t length =
          std::max(wanted.txqueuelen, role == Role::tap ? now.txqueuelen : 0);
      if (now.txqueuelen != length) set(now, "queue length", {.txqueuelen = length});
    }
    if (now.mtu != wanted.mtu) set(now, "MTU", {.mtu = wanted.mtu});
    if (now.group != wanted.group) set(now, "group", {.group = wanted.group});
    if (now.ipv6_token != wanted.ipv6_token && !wanted.ipv6_token.empty()) {
      write_sysctls("ipv6/conf", now.name, {{"accept_ra", "2"}});
      attempt("set the IPv6 token of " + now.name,
              [&] { set_ipv6_token(netlink_, index, wanted.ipv6_token); });
    }
    if (now.modes != wanted.modes) set(now, "flags", {.modes = wanted.modes});
    for (const auto& [folder, member] : sysctl_folders) {
      write_sysctls(folder, now.name, saved.*member,
                    !made_.contains(wanted.name) ? nullptr : &(fresh_[saved.link.kind].*member));
    }
    for (const MacAddress& group : saved.static_groups) {
      attempt(fmt::format("add {} to {}", format_mac(group), now.name),
              [&] { add_static_group(now.name, group); });
    }
    for (const auto& name : wanted.alternative_names) {
      if (name == now.name || std::ranges::count(now.alternative_names, name) != 0) continue;
      attempt(fmt::format("give {} the name {}", now.name, name),
              [&] { add_alternative_name(netlink_, index, name); });
    }
  }

  void write_shaping(const InterfaceState& saved, const Link& now) {
    const std::vector<TcObject>& tree = saved.traffic_control;
    if (tree.empty()) return;
    const Renumbering numbers = renumbering();
    attempt("clear the qdiscs of " + now.name,
            [&] { clear_traffic_control(netlink_, now.index, tree); });
    for (const TcObject& object : tree) {
      attempt(fmt::format("add {} to {}", describe(object), now.name),
              [&] { add_tc_object(netlink_, now.index, object, numbers); });
    }
  }

  void write_mirrors() {
    for (const Mirror& mirror : state_.mirrors) {
      for_each_interface([&](const InterfaceState& saved, const Link& now) {
        if (saved.link.index != mirror.target) return;
        attempt("point a mirred action at " + now.name,
                [&] { point_mirror(netlink_, mirror, now.index); });
      });
    }
  }

  void check_name() {
    const std::string& name = state_.base.link.name;
    const auto now = find_link(netlink_, index_of(name));
    if (!now || now->name == name || rules_that_name(name, now->name).empty()) return;
    set(*now, "state", {.up = false});
    throw Error(fmt::format(
        "cannot rename {0} to {1}, which firewall or policy rules name, so it is left down; free "
        "that name, and run `usbeth restore`",
        now->name, name));
  }

  void write_hooks() {
    const std::string& name = state_.base.link.name;
    for (const NftHook& hook : state_.hooks) {
      const Link now = read_link(index_of(name));
      try {
        load_hook(hook, name, now.name);
      } catch (const Error& error) {
        set(now, "state", {.up = false});
        throw Error(
            fmt::format("cannot hook {} on {}: {}", describe(hook), now.name, error.what()));
      }
    }
  }

  void bring_up(const InterfaceState& saved, const Link& now, bool up) {
    if (!saved.master.empty()) {
      attempt(fmt::format("put {} in {} {}", now.name, saved.master_kind, saved.master),
              [&] { join_master(netlink_, now.index, saved); });
    }
    if (now.up != up || !saved.master.empty()) set(now, "state", {.up = up});
    write_ipv6_mtu(saved, now);
    write_addresses(saved, now);
    write_neighbours(saved, false);
    attempt("add the bridge's multicast entries for " + now.name,
            [&] { add_multicast_entries(netlink_, now.index, saved); });
  }

  void write_neighbours(const InterfaceState& saved, bool only_managed) {
    for (const auto& neighbour : saved.neighbours) {
      if (only_managed && !neighbour.managed()) continue;
      attempt("add " + describe(neighbour),
              [&] { add_neighbour(netlink_, index_of(saved.link.name), neighbour); });
    }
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
    // A stacked interface follows its parent in this. A limit of 0 leaves the driver's own.
    if (saved.parent == 0 && saved.gso_max_size != 0 && now.gso_max_size != saved.gso_max_size) {
      set(now, "segmentation limit", {.gso_max_size = saved.gso_max_size});
    }
    if (now.name != saved.name) {
      attempt(fmt::format("rename {} to {}", now.name, saved.name), [&] {
        // udev keeps a name that it replaces as an alternative one.
        if (std::ranges::count(now.alternative_names, saved.name) != 0) {
          delete_alternative_name(netlink_, now.index, saved.name);
        }
        change_name(netlink_, now.index, saved.name);
      });
    }
  }

  // Backwards through the alphabet, as addr_gen_mode may need stable_secret.
  // All new interfaces of a kind start alike but for the MTU, so `fresh` spares reading each one's.
  void write_sysctls(std::string_view folder, const std::string& name, const Sysctls& settings,
                     Sysctls* fresh = nullptr) {
    const host::SystemFiles files;
    for (const auto& [key, value] : std::views::reverse(settings)) {
      if (fresh != nullptr && fresh->contains(key) && fresh->at(key) == value) continue;
      const std::string path = fmt::format("/proc/sys/net/{}/{}/{}", folder, name, key);
      const auto found = files.read(path);
      if (found && fresh != nullptr && key != "mtu") fresh->emplace(key, *found);
      if (found == value) continue;
      if (const auto error = files.write(path, value)) {
        problems_.push_back(fmt::format("cannot set {}: {}", path, error.message()));
      }
    }
  }

  void write_ipv6_mtu(const InterfaceState& saved, const Link& now) {
    if (!saved.has_own_ipv6_mtu() || now.mtu != saved.link.mtu) return;
    write_sysctls("ipv6/conf", now.name, {{"mtu", saved.ipv6_settings.at("mtu")}});
  }

  void write_addresses(const InterfaceState& saved, const Link& now) {
    for (const Address& address : saved.addresses) {
      attempt(fmt::format("add {} to {}", describe(address), now.name),
              [&] { add_address(netlink_, now.index, now.name, address); });
    }
  }

  // A route may need another, so those that fail are tried again while any succeeds.
  void write_routes(bool through_nexthops) {
    std::vector<Route> pending = state_.routes;
    std::erase_if(pending, [&](const Route& route) {
      return through_nexthops != (route.nexthop_id != 0 && !state_.nexthops.empty());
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
    // A route outlasts the address through which it found its gateway, and then works as if it
    // were onlink.
    problems_.resize(earlier);
    for (Route& route : pending) {
      for (NextHop& hop : route.hops) hop.onlink = !gateway_of(hop).empty();
      add(route);
    }
  }

  const NetworkState state_;
  Netlink netlink_;
  InterfaceIndexes indexes_;
  std::set<std::string> made_;                   // the stacked interfaces that were not there
  std::map<std::string, InterfaceState> fresh_;  // their first sysctls, by kind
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

std::vector<std::string> add_carrier_state(const NetworkState& state, int index) {
  return StateWriter(state, index).write_carrier_state();
}

std::optional<std::uint32_t> carrier_count(const NetworkState& state, int index) {
  Netlink netlink;
  std::uint32_t count = 0;
  for (const Link& link : list_links(netlink)) {
    const auto has_nexthop = [&](const NexthopObject& each) {
      return each.hop.interface == link.name;
    };
    const auto is_it = [&](const InterfaceState& each) { return each.link.name == link.name; };
    const bool concerned =
        std::ranges::any_of(state.nexthops, has_nexthop) || std::ranges::any_of(state.above, is_it);
    if (link.index != index && !(link.up && concerned)) continue;
    if (!link.up || !link.carrier) return std::nullopt;
    count += link.carrier_changes;
  }
  return count;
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
  // Going down drops the neighbours and the nexthops.
  change_link(netlink, index, {.up = false, .master = 0});
  clear_traffic_control(netlink, index, state.base.traffic_control);
  for (const auto& name : state.base.link.alternative_names) {
    remove_if_there([&] { delete_alternative_name(netlink, index, name); });
  }
  const Link now = find_link(netlink, index).value_or(Link{});
  if (!state.base.link.ipv6_token.empty()) {
    const std::string accept_ra = fmt::format("/proc/sys/net/ipv6/conf/{}/accept_ra", now.name);
    if (!host::SystemFiles().write(accept_ra, "2")) {
      remove_if_there([&] { set_ipv6_token(netlink, index, std::vector<std::uint8_t>(16)); });
    }
  }
  for (const NftHook& hook : state.hooks) unhook(hook, now.name);
}

}  // namespace usbeth::netlink
