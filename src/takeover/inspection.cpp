#include "takeover/inspection.hpp"

#include <fmt/format.h>
#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/netdevice.h>

#include <algorithm>

#include "host/system_files.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/identity.hpp"
#include "netlink/masquerade.hpp"
#include "netlink/namespaces.hpp"
#include "netlink/program_ties.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {
namespace {

std::string describe_users(const netlink::InterfaceUsers& users) {
  std::string text = users.default_route ? "the default route" : "";
  if (users.ssh_peers.empty()) return text;
  return fmt::format("{}{}an SSH connection with {}", text, text.empty() ? "" : " and ",
                     users.ssh_peers[0]);
}

std::string describe_rules(const Strings& rules) {
  constexpr std::size_t most = 6;
  Strings shown;
  for (const auto& rule : rules) {
    if (shown.size() < most) shown.push_back(fmt::format("`{}`", printable(rule.substr(0, 120))));
  }
  if (rules.size() > most) shown.push_back(fmt::format("and {} more", rules.size() - most));
  return fmt::to_string(fmt::join(shown, ", "));
}

Strings list_losses(const netlink::NetworkState& network, bool carries_hooks) {
  const std::string& name = network.base.link.name;
  Strings lost = network.not_carried;
  for (const netlink::NftHook& hook : network.hooks) {
    try {
      if (!carries_hooks) throw Error("--no-adopt leaves it off the TAP");
      netlink::check_loadable(hook);
    } catch (const Error& error) {
      lost.push_back(fmt::format("{} ({})", describe(hook), error.what()));
    }
  }
  if (!netlink::can_change_index() && netlink::firewall_uses_index(name)) {
    lost.push_back(fmt::format(
        "the firewall's match on the index of {} (keeping that takes Linux 5.13 and CAP_SYS_ADMIN)",
        name));
  }
  return lost;
}

// Whether the kernel's next interface for the adapter would differ in more than its index.
bool has_settings(const netlink::NetworkState& network) {
  const netlink::InterfaceState& base = network.base;
  const bool mac_was_set =
      host::SystemFiles().read_number(
          fmt::format("/sys/class/net/{}/addr_assign_type", base.link.name)) == NET_ADDR_SET;
  return base.link.up || base.link.master != 0 || base.link.mtu != 1500 || mac_was_set ||
         !base.link.alias.empty() || !base.addresses.empty() || !base.neighbours.empty() ||
         !base.traffic_control.empty() || !network.stacked.empty() || !network.routes.empty();
}

Strings list_program_losses(const Inspection& found) {
  const auto links = found.network.links();
  Strings lost = netlink::find_program_ties(links, found.index_changes).out_of_reach;
  try {
    netlink::list_masqueraded(links);
  } catch (const Error& error) {
    lost.push_back(fmt::format("its masqueraded connections ({})", error.what()));
  }
  return lost;
}

// A lease whose keeper could not be brought to look after the TAP, with the remedy.
Strings list_lease_obstacles(const Inspection& found, const std::string& tap) {
  const netlink::InterfaceState& base = found.network.base;
  const std::string& name = base.link.name;
  Strings obstacles;
  for (const netlink::Lease& lease : found.leases) {
    if (lease.client != netlink::DhcpClient::Kind::unsupported) continue;
    obstacles.push_back(
        fmt::format("{} may renew the lease of {}, and ignores a TAP; use another DHCP client",
                    lease.program, lease.interface));
  }
  using Keeper = netlink::Lease::Keeper;
  if (tap != name && netlink::is_kept_by(found.leases, Keeper::ifupdown, name) &&
      netlink::is_kept_by(found.leases, Keeper::client, name)) {
    obstacles.push_back(
        fmt::format("ifupdown would end the lease of {0}, and get none for {1}; leave out --tap, "
                    "so that the TAP is called {0}",
                    name, tap));
  }
  if (found.profile && found.profile->has_8021x) {
    obstacles.push_back(
        fmt::format("NetworkManager logs {} in by 802.1X, which it cannot do on a TAP; run "
                    "wpa_supplicant by itself",
                    name));
  }
  if (!found.profile && !netlink::has_ipv4(base.addresses) && base.master.empty() &&
      netlink::network_manager::awaits_link(base.link, tap)) {
    obstacles.push_back(
        fmt::format("NetworkManager chooses a profile for {} only once it has a link, so the TAP "
                    "would get no address; plug the cable in, or add --wait",
                    name));
  }
  return obstacles;
}

Inspection survey(const netlink::Link& link, const std::string& tap) {
  Inspection found{netlink::save_network_state(link.index),
                   netlink::find_interface_users(link.index),
                   netlink::read_driver_tuning(link.name)};
  // In a bridge the lease is the bridge's. And an address given by hand must not make way for a
  // lease that may never come.
  if (link.master == 0) {
    found.profile = netlink::network_manager::active_profile(
        link, !netlink::has_ipv4(found.network.base.addresses));
  }
  found.leases = netlink::find_leases(found.network);
  if (found.profile) {  // then any client is NetworkManager's own
    std::erase_if(found.leases, [&](const auto& lease) { return lease.interface == link.name; });
  }
  const auto is_off = [&](const auto& group) {
    return netlink::is_switched_off(found.tuning, group.first);
  };
  found.has_settings =
      has_settings(found.network) || std::ranges::any_of(netlink::feature_groups(), is_off);
  netlink::Netlink netlink;
  found.index_changes =
      !netlink::can_change_index() || (tap != link.name && netlink::find_link(netlink, tap));
  return found;
}

}  // namespace

undo::TakenAdapter Inspection::journal_entry(const usb::Device& device) const {
  return {device,
          network,
          netlink::this_network_namespace(),
          profile ? profile->uuid : "",
          tuning,
          netlink::still_kept(leases)};
}

void check_mtu(const netlink::Link& link, std::string_view chip, unsigned max_mtu,
               std::string_view driver) {
  if (link.mtu <= max_mtu) return;
  throw Error(fmt::format(
      "{0} has MTU {1}, and {4} can do {2} on the {3}; run `ip link set {0} mtu {2}` first",
      link.name, link.mtu, max_mtu, chip, driver));
}

Inspection inspect(const netlink::Link& link, const std::string& tap, bool adopts,
                   Consent consent) {
  Inspection found = survey(link, tap);
  const bool renamed = !tap.empty() && tap != link.name;
  const std::string carried = describe_users(found.users);

  if (netlink::Netlink netlink;
      !netlink::may_change_link(netlink, link.index) && found.has_settings) {
    const std::string problem =
        link.name + " is up or has settings, and without root usbeth cannot give those back";
    if (!consent.force) throw Error(problem + "; run as root, or add --force to lose them");
    found.warnings.push_back(problem);
  }

  Strings lost = list_losses(found.network, adopts || tap != link.name);
  append(lost, list_program_losses(found));
  if (!consent.force && !lost.empty()) {
    throw Error(fmt::format("taking {} would lose {}; remove that first, or add --force{}",
                            link.name, fmt::join(lost, " and "),
                            carried.empty() ? "" : " (it also carries " + carried + ")"));
  }
  for (const auto& each : lost) found.warnings.push_back(each + " will be lost");

  if (const auto rules = renamed ? netlink::rules_that_name(link.name, tap) : Strings{};
      !rules.empty()) {
    const std::string problem = fmt::format("these rules name {}, and would not apply to {}: {}",
                                            link.name, tap, describe_rules(rules));
    if (!consent.force) {
      throw Error(fmt::format("{}; leave out --tap, so that the TAP is called {}, or add --force",
                              problem, link.name));
    }
    found.warnings.push_back(problem);
  }

  for (const auto& each : adopts && !tap.empty() ? list_lease_obstacles(found, tap) : Strings{}) {
    if (!consent.force) throw Error(each + ", or add --force");
    found.warnings.push_back(each);
  }

  if (!consent.force && !consent.uplink && !carried.empty()) {
    throw Error(
        fmt::format("{} carries {}; add --uplink to take it anyway (it is given back if "
                    "nothing answers within 30 s)",
                    link.name, carried));
  }
  return found;
}

}  // namespace usbeth::takeover
