#include "undo/interface.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/process.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/identity.hpp"
#include "netlink/ifupdown.hpp"
#include "netlink/network_manager.hpp"
#include "undo/lowered_link.hpp"
#include "usbeth/log.hpp"

namespace usbeth::undo {
namespace {

constexpr double carrier_wait = 8, lease_wait = 20;  // seconds

netlink::Link link_now(int index) {
  netlink::Netlink netlink;
  return netlink::find_link(netlink, index).value_or(netlink::Link{});
}

bool firewall_uses(int index) {
  const std::string holder = link_now(index).name;
  return netlink::firewall_uses_index(holder.empty() ? std::to_string(index) : holder);
}

// Before udev has told a network manager of the interface. Returns the index that it has now.
int restore_index(const netlink::Link& found, int index, Report& report) {
  if (index != found.index && netlink::can_change_index()) {
    try {
      netlink::Netlink netlink;
      const double since = host::now();
      netlink::change_index(netlink, index, found.index);
      netlink::await_udev(found.index, since);
      return found.index;
    } catch (const Error& error) {
      const std::string problem = fmt::format("cannot give {} its index {} again: {}", found.name,
                                              found.index, error.what());
      if (firewall_uses(found.index)) {
        throw Error(problem + "; the firewall uses that index, so the interface is left down");
      }
      report.failed.push_back(problem);
    }
  } else if (index != found.index && firewall_uses(found.index)) {
    report.failed.push_back(found.name + " has a new index; load the firewall's rules again");
  }
  netlink::await_udev(index);
  return index;
}

Strings resume_leases(const TakenAdapter& taken, netlink::Lease::Keeper keeper) {
  Strings problems;
  for (const netlink::Lease& lease : taken.leases) {
    try {
      if (lease.keeper == keeper) netlink::resume(lease, lease.interface);
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  return problems;
}

// While the new interface is still down. Returns the rest of the tuning.
netlink::DriverTuning restore_receive_size(netlink::DriverTuning tuning, int index,
                                           Report& report) {
  const auto size = tuning.files.extract(std::string(ncm_receive_size));
  try {
    if (size) write_while_down(link_now(index).name, ncm_receive_size, size.mapped());
  } catch (const Error& error) {
    report.failed.push_back(fmt::format("cannot set {}: {}", ncm_receive_size, error.what()));
  }
  return tuning;
}

}  // namespace

// NetworkManager takes an interface that has addresses for somebody else's, and runs no DHCP on it.
void reconnect(const std::string& profile, int index) {
  host::wait_until(carrier_wait, [&] { return link_now(index).carrier; });
  try {
    netlink::network_manager::activate(profile, link_now(index).name);
  } catch (const Error& error) {
    log::warning(
        fmt::format("NetworkManager has not connected {0} so far ({1}); if it does not, "
                    "run: sudo nmcli device connect {0}",
                    link_now(index).name, error.what()));
  }
}

// A driver that has just started may lose carrier once more, and the nexthops with it.
Strings restore_carrier_state(const netlink::NetworkState& state, int index) {
  constexpr double settling = 1.5, spanning_tree = 35;
  Strings problems;
  for (int tries = 0; tries < 3 && state.needs_carrier(); ++tries) {
    const auto count = [&] { return netlink::carrier_count(state, index); };
    if (host::wait_until(carrier_wait, [&] { return link_now(index).carrier; })) {
      host::wait_until(spanning_tree, [&] { return count().has_value(); }, 0.1);
    }
    const auto before = count();
    // The kernel itself acts on new carrier up to a second later.
    netlink::add_carrier_state(state, index);
    host::pause(settling);
    problems = netlink::add_carrier_state(state, index);
    if (count() == before) break;
  }
  return problems;
}

void check_firewall(const netlink::NetworkState& state, int index, Report& report) {
  const netlink::Link &found = state.base.link, now = link_now(index);
  const auto hooked = netlink::list_nft_hooks();
  const auto is_lost = [&](const netlink::NftHook& saved) {
    const auto is_back = [&](const netlink::NftHook& each) {
      return describe(each) == describe(saved) &&
             std::ranges::count(each.interfaces, now.name) != 0;
    };
    return std::ranges::count(saved.interfaces, found.name) != 0 &&
           std::ranges::none_of(hooked, is_back);
  };
  if (std::ranges::any_of(state.hooks, is_lost) ||
      (index != found.index && firewall_uses(found.index)) ||
      (now.name != found.name && !netlink::rules_that_name(found.name, now.name).empty())) {
    report.failed.push_back(fmt::format(
        "some firewall rules for {} do not apply to the new interface {}; load them again",
        found.name, now.name));
  }
}

void restore_interface(const TakenAdapter& taken, int index, Report& report) {
  const netlink::NetworkState& state = *taken.network;
  // After a kill, the TAP lasts a moment longer, with the names of the VLANs.
  if (link_now(state.base.link.index).kind == "tun") netlink::await_gone(state.base.link.index);
  index = restore_index(state.base.link, index, report);
  const netlink::DriverTuning tuning = restore_receive_size(taken.tuning, index, report);
  using Keeper = netlink::Lease::Keeper;
  const std::string& name = state.base.link.name;
  const bool by_ifup =
      netlink::is_kept_by(taken.leases, Keeper::ifupdown, name) && link_now(index).name == name;
  if (by_ifup) append(report.failed, resume_leases(taken, Keeper::ifupdown));
  const netlink::NetworkState ours = by_ifup ? netlink::without_lease(state) : state;
  const bool by_manager = !taken.profile.empty();
  append(report.failed,
         netlink::apply_beside_networkd(by_manager ? netlink::without_ipv6(ours) : ours, index,
                                        netlink::Role::original, taken.leases));
  // Once it is up, as a driver may reset its chip then.
  append(report.failed, netlink::apply_driver_tuning(tuning, link_now(index).name));
  if (link_now(index).index == 0) throw Error(name + " has gone again");
  // Until NetworkManager has connected the interface, it may change it at any moment.
  if (by_manager) {
    reconnect(taken.profile, index);
    append(report.failed, netlink::add_addresses_and_routes(state, index));
  }
  append(report.failed, restore_carrier_state(ours, index));
  for (const auto& each : netlink::compare_network_state(ours, index, netlink::Role::original)) {
    report.failed.push_back("after the hand-back, " + each);
  }
  if (by_ifup) {
    netlink::ifupdown::await_configured(name, lease_wait);
    append(report.failed, netlink::add_addresses_and_routes(state, index));
  }
  append(report.failed, resume_leases(taken, Keeper::network_manager));
  append(report.failed, resume_leases(taken, Keeper::client));
  Journal::undo_put_off(report, name);
}

}  // namespace usbeth::undo
