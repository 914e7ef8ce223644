#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/system_files.hpp"
#include "netlink/attachments.hpp"
#include "netlink/membership.hpp"
#include "netlink/multicast.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::netlink {
namespace {

Sysctls read_sysctls(std::string_view kind, const std::string& name) {
  // The first is read-only, and the rest are coarser forms of others.
  constexpr std::array left_out{"mc_forwarding", "base_reachable_time", "retrans_time",
                                "unres_qlen"};
  const host::SystemFiles files;
  const std::string folder = fmt::format("/proc/sys/net/{}/{}/", kind, name);
  Sysctls settings;
  for (const auto& key : files.list(folder)) {
    if (std::ranges::count(left_out, key) != 0) continue;
    if (const auto value = files.read(folder + key)) settings[key] = *value;
  }
  return settings;
}

bool is_carried_kind(const Link& link) { return link.kind == "vlan" || link.kind == "macvlan"; }

// Asks the kernel for each kind of object once, however many interfaces there are.
class StateReader {
 public:
  explicit StateReader(Detail detail) : detail_(detail) {}

  NetworkState read(int index) {
    const std::vector<Link> carried = with_stacked(links_, index);
    if (carried.empty()) throw Error("the interface went away while it was read; try again");
    state_.taken_at = seconds_since_boot();
    // A bridge or bond above it stays, but may lose its carrier and change its address.
    const std::vector<Link> affected = links_resting_on(links_, index);
    read_interfaces(carried, affected);
    note_other_stacked(carried);
    append(state_.not_carried, list_attachments(carried));
    append(state_.not_carried, list_pppoe_sessions(affected));
    read_nexthops(affected);
    for (auto& route : list_routes(netlink_)) keep_if_affected(std::move(route));
    read_hooks();
    state_.mirrors = list_mirrors(netlink_);
    std::erase_if(state_.mirrors, [&](const Mirror& mirror) {
      return std::ranges::count(carried, mirror.target, &Link::index) == 0;
    });
    return std::move(state_);
  }

 private:
  void read_interfaces(const std::vector<Link>& carried, const std::vector<Link>& affected) {
    std::map<int, MacAddress> bridge_ports;
    for (const Link& link : carried) {
      if (link_of(link.master).kind == "bridge") bridge_ports[link.index] = link.mac;
    }
    auto addresses = list_addresses(netlink_);
    auto neighbours = list_neighbours(netlink_, bridge_ports);
    auto trees = list_traffic_control(netlink_, carried, state_.not_carried);
    const auto groups = list_link_groups();
    state_.stacked.reserve(carried.size());  // `owners_` points into it
    for (const Link& link : carried) {
      const bool is_base = &link == carried.data();
      InterfaceState& saved = is_base ? state_.base : state_.stacked.emplace_back();
      saved = {.link = link,
               .parent = is_base ? "" : link_of(link.parent).name,
               .addresses = std::move(addresses[link.index]),
               .neighbours = std::move(neighbours[link.index]),
               .traffic_control = std::move(trees[link.index])};
      for (const auto& [folder, member] : sysctl_folders) {
        if (is_base || detail_ == Detail::all) saved.*member = read_sysctls(folder, link.name);
      }
      for (const LinkGroup& group : groups) {
        if (group.index == link.index && group.is_static) saved.static_groups.push_back(group.mac);
      }
      read_master(saved);
      owners_[link.name] = &saved;
      for (const Address& address : saved.addresses) own_addresses_.insert(address.local);
    }
    for (const Link& link : affected) {
      if (owners_.contains(link.name) || neighbours[link.index].empty()) continue;
      state_.above.push_back({.link = link, .neighbours = neighbours[link.index]});
    }
  }

  Link link_of(int index) const {
    const auto found = std::ranges::find(links_, index, &Link::index);
    return found == links_.end() ? Link{} : *found;
  }

  void read_master(InterfaceState& saved) {
    const Link master = link_of(saved.link.master);
    if (master.index == 0 || read_membership(netlink_, master, saved)) return;
    state_.not_carried.push_back(
        fmt::format("the place of {} in {} {}", saved.link.name, master.kind, master.name));
  }

  void note_other_stacked(const std::vector<Link>& carried) {
    const auto is_on_ours = [&](const Link& link) {
      return std::ranges::count(carried, link.parent, &Link::index) != 0;
    };
    for (const Link& link : links_) {
      if (link.parent_namespace || is_carried_kind(link) || !is_on_ours(link)) continue;
      state_.not_carried.push_back(fmt::format("{} {}", link.kind, link.name));
    }
    for (const Link& link : list_links_stacked_from_outside()) {
      if (!is_on_ours(link)) continue;
      state_.not_carried.push_back(
          fmt::format("{} {} in another network namespace", link.kind, link.name));
    }
  }

  void read_nexthops(const std::vector<Link>& affected) {
    const auto all = list_nexthops(netlink_);
    for (const NexthopObject& each : all) {
      const auto is_ours = [&](const NextHop& hop) {
        return std::ranges::count(affected, hop.interface, &Link::name) != 0;
      };
      if (std::ranges::any_of(hops_of(each.id, all), is_ours)) state_.nexthops.push_back(each);
    }
  }

  void read_hooks() {
    for (NftHook& hook : list_nft_hooks()) {
      const auto is_ours = [this](const std::string& name) { return owners_.contains(name); };
      if (std::ranges::none_of(hook.interfaces, is_ours)) continue;
      try {
        if (detail_ == Detail::all) read_rules(hook);
        state_.hooks.push_back(hook);
      } catch (const Error& error) {
        state_.not_carried.push_back(fmt::format("{} ({})", describe(hook), error.what()));
      }
    }
  }

  // An IPv4 route goes away with any one of its hops, or with its preferred source address.
  // An IPv6 route only loses the hops concerned.
  void keep_if_affected(Route route) {
    const auto is_foreign = [this](const NextHop& hop) { return !owners_.contains(hop.interface); };
    if (std::ranges::count(state_.nexthops, route.nexthop_id, &NexthopObject::id) != 0) {
      state_.routes.push_back(std::move(route));
      return;
    }
    if (route.family == AF_INET) {
      const Bytes source = data_of(route.attributes, RTA_PREFSRC);
      if (std::ranges::all_of(route.hops, is_foreign) &&
          !own_addresses_.contains({source.begin(), source.end()})) {
        return;
      }
    } else {
      std::erase_if(route.hops, is_foreign);
      if (route.hops.empty()) return;
      // The kernel cannot refresh a copy of a route that it learnt from a router, and ignores
      // advertisements while the copy is in its way. So the copy steps back, and expires.
      const auto& settings = owners_.at(route.hops[0].interface)->ipv6_settings;
      const auto accept_ra = settings.find("accept_ra");
      if (route.protocol == RTPROT_RA && accept_ra != settings.end() && accept_ra->second != "0") {
        ++route.metric;
      }
    }
    state_.routes.push_back(std::move(route));
  }

  Detail detail_;
  Netlink netlink_;
  std::vector<Link> links_ = list_links(netlink_);
  NetworkState state_;
  std::map<std::string, const InterfaceState*> owners_;  // by name
  std::set<std::vector<std::uint8_t>> own_addresses_;
};

}  // namespace

std::vector<const InterfaceState*> NetworkState::interfaces() const {
  std::vector<const InterfaceState*> all{&base};
  for (const InterfaceState& each : stacked) all.push_back(&each);
  return all;
}

std::vector<Link> NetworkState::links() const {
  std::vector<Link> all;
  for (const InterfaceState* each : interfaces()) all.push_back(each->link);
  return all;
}

InterfaceIndexes indexes_of(const std::vector<Link>& links) {
  InterfaceIndexes indexes;
  for (const Link& link : links) indexes[link.name] = link.index;
  return indexes;
}

bool NetworkState::needs_carrier() const {
  const auto needs_it = [](const InterfaceState* each) {
    return std::ranges::any_of(each->neighbours, &Neighbour::managed) ||
           (each->link.up && each->has_own_ipv6_mtu());
  };
  return !nexthops.empty() || !above.empty() || std::ranges::any_of(interfaces(), needs_it);
}

NetworkState save_network_state(int index, Detail detail) {
  return StateReader(detail).read(index);
}

std::vector<Link> with_stacked(const std::vector<Link>& all, int index) {
  std::vector<Link> found;
  std::ranges::copy_if(all, std::back_inserter(found),
                       [&](const Link& link) { return link.index == index; });
  for (std::size_t i = 0; i < found.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    const int parent = found[i].index;
    std::ranges::copy_if(all, std::back_inserter(found), [&](const Link& link) {
      return link.parent == parent && !link.parent_namespace && is_carried_kind(link);
    });
  }
  return found;
}

}  // namespace usbeth::netlink
