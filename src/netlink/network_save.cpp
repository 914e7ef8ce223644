#include <fmt/core.h>
#include <linux/neighbour.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <ctime>

#include "host/system_files.hpp"
#include "netlink/network_state.hpp"
#include "netlink/qdisc.hpp"

namespace usbeth::netlink {
namespace {

std::map<std::string, std::string> read_ip_settings(std::string_view ip, const std::string& name) {
  const host::SystemFiles files;
  const std::string folder = fmt::format("/proc/sys/net/{}/conf/{}/", ip, name);
  std::map<std::string, std::string> settings;
  for (const auto& key : files.list(folder)) {
    if (key == "mc_forwarding") continue;  // read-only
    if (const auto value = files.read(folder + key)) settings[key] = *value;
  }
  return settings;
}

std::vector<Neighbour> list_neighbours(Netlink& netlink, int index) {
  std::vector<Neighbour> neighbours;
  for (const std::uint8_t table : {std::uint8_t{0}, std::uint8_t{NTF_PROXY}}) {
    for (const auto& [header, attributes] :
         netlink.dump<ndmsg>(RTM_GETNEIGH, {{.ndm_flags = table}})) {
      if (header.ndm_ifindex != index) continue;
      if (table != NTF_PROXY && (header.ndm_state & NUD_PERMANENT) == 0) continue;
      neighbours.push_back({header.ndm_family,
                            static_cast<std::uint8_t>(header.ndm_flags & (NTF_PROXY | NTF_ROUTER)),
                            only(attributes, {NDA_DST, NDA_LLADDR})});
    }
  }
  return neighbours;
}

class StateReader {
 public:
  NetworkState read(int index) {
    const auto base = std::ranges::find(links_, index, &Link::index);
    if (base == links_.end()) throw Error("the interface went away while it was read; try again");
    state_.taken_at = seconds_since_boot();
    state_.base = read_interface(*base);
    read_stacked_on(*base);
    for (auto& route : list_routes(netlink_)) keep_if_affected(std::move(route));
    return state_;
  }

 private:
  InterfaceState read_interface(const Link& link) {
    InterfaceState saved{
        .link = link,
        .ipv4_settings = read_ip_settings("ipv4", link.name),
        .ipv6_settings = read_ip_settings("ipv6", link.name),
        .addresses = list_addresses(netlink_, link.index),
        .neighbours = list_neighbours(netlink_, link.index),
    };
    read_master(saved);
    read_qdisc(saved);
    if (link.has_xdp) state_.not_carried.push_back("the XDP program on " + link.name);
    return saved;
  }

  void read_master(InterfaceState& saved) {
    const auto master = std::ranges::find(links_, saved.link.master, &Link::index);
    if (master == links_.end()) return;
    if (master->kind != "bridge") {
      state_.not_carried.push_back(
          fmt::format("the place of {} in {} {}", saved.link.name, master->kind, master->name));
      return;
    }
    saved.bridge = master->name;
    if (value_of<std::uint8_t>(master->kind_settings, IFLA_BR_VLAN_FILTERING).value_or(0) != 0) {
      state_.not_carried.push_back(
          fmt::format("the VLANs of {} in bridge {}", saved.link.name, master->name));
    }
  }

  void read_qdisc(InterfaceState& saved) {
    for (const auto& [header, attributes] : netlink_.dump<tcmsg>(RTM_GETQDISC)) {
      // The kernel's own default has no handle.
      if (header.tcm_ifindex != saved.link.index || header.tcm_handle == 0) continue;
      const std::string kind = text_of(attributes, TCA_KIND);
      if (header.tcm_parent == TC_H_ROOT && is_simple_qdisc(kind)) {
        saved.qdisc = {header.tcm_handle, only(attributes, {TCA_KIND, TCA_OPTIONS})};
      } else {
        state_.not_carried.push_back(fmt::format("the {} qdisc on {}", kind, saved.link.name));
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

std::int64_t seconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec;
}

NetworkState save_network_state(int index) { return StateReader().read(index); }

}  // namespace usbeth::netlink
