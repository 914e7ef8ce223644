#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "host/system_files.hpp"
#include "netlink/bound_programs.hpp"
#include "netlink/membership.hpp"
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

class StateReader {
 public:
  NetworkState read(int index) {
    const auto base = std::ranges::find(links_, index, &Link::index);
    if (base == links_.end()) throw Error("the interface went away while it was read; try again");
    state_.taken_at = seconds_since_boot();
    state_.base = read_interface(*base);
    read_stacked_on(*base);
    // A bridge or bond above it stays, but may lose its carrier and change its address.
    const std::vector<Link> affected = links_resting_on(netlink_, index);
    for (const Link& link : affected) {
      if (has_pppoe_session(link))
        state_.not_carried.push_back("the PPPoE session on " + link.name);
      if (owner_of({link.name}) != nullptr) continue;
      InterfaceState above{.link = link,
                           .neighbours = list_neighbours(netlink_, link.index, false)};
      if (!above.neighbours.empty()) state_.above.push_back(std::move(above));
    }
    read_nexthops(affected);
    for (auto& route : list_routes(netlink_)) keep_if_affected(std::move(route));
    read_hooks();
    state_.mirrors = list_mirrors(netlink_);
    std::erase_if(state_.mirrors, [this](const Mirror& mirror) {
      return !find_saved([&](const auto& each) { return each.link.index == mirror.target; });
    });
    return state_;
  }

 private:
  InterfaceState read_interface(const Link& link) {
    InterfaceState saved{
        .link = link,
        .addresses = list_addresses(netlink_, link.index),
        .traffic_control = list_traffic_control(netlink_, link, state_.not_carried),
    };
    for (const auto& [folder, member] : sysctl_folders) {
      saved.*member = read_sysctls(folder, link.name);
    }
    const auto master = std::ranges::find(links_, link.master, &Link::index);
    if (master != links_.end() && !read_membership(netlink_, *master, saved)) {
      state_.not_carried.push_back(
          fmt::format("the place of {} in {} {}", link.name, master->kind, master->name));
    }
    saved.neighbours = list_neighbours(netlink_, link.index, saved.bridge_vlans.has_value());
    append(state_.not_carried, list_attachments(link));
    return saved;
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
      const auto is_ours = [this](const std::string& name) { return owner_of({name}) != nullptr; };
      if (std::ranges::none_of(hook.interfaces, is_ours)) continue;
      try {
        read_listing(hook);
        state_.hooks.push_back(hook);
      } catch (const Error& error) {
        state_.not_carried.push_back(fmt::format("{} ({})", describe(hook), error.what()));
      }
    }
  }

  void read_stacked_on(const Link& parent) {
    for (const auto& link : links_) {
      if (link.parent != parent.index || link.parent_namespace) continue;
      if (link.kind != "vlan" && link.kind != "macvlan") {
        state_.not_carried.push_back(fmt::format("{} {}", link.kind, link.name));
        continue;
      }
      state_.stacked.push_back(read_interface(link));
      state_.stacked.back().parent = parent.name;
      read_stacked_on(link);
    }
    for (const auto& link : outside_) {
      if (link.parent != parent.index) continue;
      state_.not_carried.push_back(
          fmt::format("{} {} in another network namespace", link.kind, link.name));
    }
  }

  template <typename Test>
  const InterfaceState* find_saved(Test test) const {
    if (test(state_.base)) return &state_.base;
    const auto found = std::ranges::find_if(state_.stacked, test);
    return found == state_.stacked.end() ? nullptr : &*found;
  }

  const InterfaceState* owner_of(const NextHop& hop) const {
    return find_saved([&](const InterfaceState& each) { return each.link.name == hop.interface; });
  }

  bool is_saved_address(Bytes ip) const {
    return find_saved([&](const InterfaceState& each) {
             return std::ranges::any_of(each.addresses, [&](const Address& address) {
               return std::ranges::equal(address.local, ip);
             });
           }) != nullptr;
  }

  // An IPv4 route goes away with any one of its hops, or with its preferred source address.
  // An IPv6 route only loses the hops concerned.
  void keep_if_affected(Route route) {
    const auto is_foreign = [this](const NextHop& hop) { return owner_of(hop) == nullptr; };
    if (std::ranges::count(state_.nexthops, route.nexthop_id, &NexthopObject::id) != 0) {
      state_.routes.push_back(std::move(route));
      return;
    }
    if (route.family == AF_INET) {
      if (std::ranges::all_of(route.hops, is_foreign) &&
          !is_saved_address(data_of(route.attributes, RTA_PREFSRC))) {
        return;
      }
    } else {
      std::erase_if(route.hops, is_foreign);
      if (route.hops.empty()) return;
      // The kernel cannot refresh a copy of a route that it learnt from a router, and ignores
      // advertisements while the copy is in its way. So the copy steps back, and expires.
      const auto& settings = owner_of(route.hops[0])->ipv6_settings;
      const auto accept_ra = settings.find("accept_ra");
      if (route.protocol == RTPROT_RA && accept_ra != settings.end() && accept_ra->second != "0") {
        ++route.metric;
      }
    }
    state_.routes.push_back(std::move(route));
  }

  Netlink netlink_;
  std::vector<Link> links_ = list_links(netlink_);
  std::vector<Link> outside_ = list_links_stacked_from_outside();
  NetworkState state_;
};

}  // namespace

std::vector<const InterfaceState*> NetworkState::interfaces() const {
  std::vector<const InterfaceState*> all{&base};
  for (const InterfaceState& each : stacked) all.push_back(&each);
  return all;
}

bool NetworkState::needs_carrier() const {
  const auto has_managed = [](const InterfaceState* each) {
    return std::ranges::any_of(each->neighbours, &Neighbour::managed);
  };
  return !nexthops.empty() || !above.empty() || std::ranges::any_of(interfaces(), has_managed);
}

std::int64_t seconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec;
}

NetworkState save_network_state(int index) { return StateReader().read(index); }

}  // namespace usbeth::netlink
