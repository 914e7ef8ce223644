#include "takeover/inspection.hpp"

#include <fmt/format.h>
#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/netdevice.h>

#include "host/system_files.hpp"
#include "netlink/bound_programs.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/identity.hpp"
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

Strings list_restarts(const netlink::NetworkState& network, bool index_changes) {
  Strings lines;
  for (const netlink::InterfaceState* each : network.interfaces()) {
    for (const auto& program :
         netlink::list_bound_programs(each->link, index_changes && each == &network.base)) {
      lines.push_back(
          fmt::format("{} will lose its socket on {}; restart it after the takeover, and again "
                      "after the hand-back",
                      program, each->link.name));
    }
  }
  return lines;
}

}  // namespace

Inspection inspect(const netlink::Link& link, const std::string& tap, bool adopts,
                   Consent consent) {
  Inspection found{netlink::save_network_state(link.index),
                   netlink::find_interface_users(link.index)};
  const bool renamed = !tap.empty() && tap != link.name;
  const std::string carried = describe_users(found.users);

  if (netlink::Netlink netlink;
      !netlink::may_change_link(netlink, link.index) && has_settings(found.network)) {
    const std::string problem =
        link.name + " is up or has settings, and without root usbeth cannot give those back";
    if (!consent.force) throw Error(problem + "; run as root, or add --force to lose them");
    found.warnings.push_back(problem);
  }

  const Strings lost = list_losses(found.network, adopts || tap != link.name);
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

  if (!consent.force && !consent.uplink && !carried.empty()) {
    throw Error(
        fmt::format("{} carries {}; add --uplink to take it anyway (it is given back if "
                    "nothing answers within 30 s)",
                    link.name, carried));
  }
  append(found.warnings, list_restarts(found.network, renamed || !netlink::can_change_index()));
  return found;
}

}  // namespace usbeth::takeover
