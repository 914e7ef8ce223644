#include "undo/lowered_link.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/process.hpp"
#include "netlink/attachments.hpp"
#include "netlink/leases.hpp"
#include "netlink/masquerade.hpp"
#include "netlink/network_manager.hpp"
#include "undo/interface.hpp"
#include "undo/revert.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::undo {
namespace {

// Without what outlasts the time down, and would be disturbed by being set again.
netlink::NetworkState lost_when_down(int index) {
  netlink::NetworkState state = netlink::save_network_state(index);
  state.hooks.clear();
  state.mirrors.clear();
  const auto strip = [](netlink::InterfaceState& each) {
    each.traffic_control.clear();
    each.master.clear();
    each.multicast_entries.clear();
    each.static_groups.clear();
  };
  strip(state.base);
  for (auto& each : state.stacked) strip(each);
  return state;
}

// What could not be given back.
Strings list_losses(netlink::Netlink& netlink, int index) {
  const auto above = netlink::links_resting_on(netlink::list_links(netlink), index);
  Strings lost = netlink::list_pppoe_sessions(above);
  for (const netlink::Link& link : netlink::list_links_stacked_from_outside()) {
    if (link.kind == "vlan" && std::ranges::count(above, link.parent, &netlink::Link::index) != 0)
      lost.push_back(fmt::format("the routes of {} in another network namespace", link.name));
  }
  return lost;
}

}  // namespace

void write_while_down(const std::string& interface, std::string_view file,
                      const std::string& value) {
  const host::SystemFiles files;
  const std::string path = fmt::format("/sys/class/net/{}/{}", interface, file);
  if (files.read(path) == value) return;
  const auto write = [&] {
    if (const auto error = files.write(path, value + "\n")) throw Error(error.message());
  };
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, interface);
  if (!link || !link->up) return write();

  if (const Strings lost = list_losses(netlink, link->index); !lost.empty())
    throw Error(fmt::format("{} must go down for that, which would end {}", interface, lost[0]));
  const netlink::NetworkState state = lost_when_down(link->index);
  const auto connections = netlink::list_masqueraded(state.links());
  const auto profile = netlink::network_manager::active_profile(*link, false);
  const SignalsBlocked blocked;
  Journal journal(unique_journal("link"));
  journal.record(LoweredLink{state, profile ? profile->uuid : ""});
  netlink::change_link(netlink, link->index, {.up = false});
  netlink::enter_again(connections);
  write();
  if (!journal.undo()) throw Error(interface + " did not get all its settings back");
}

void revert(const LoweredLink& lowered, Replay& replay) {
  const netlink::Link& found = lowered.network.base.link;
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, found.index);
  if (!link || link->name != found.name || link->kind != found.kind)
    throw Missing(found.name + " has gone");
  const bool by_manager = !lowered.profile.empty();
  append(replay.report.failed,
         netlink::apply_network_state(
             by_manager ? netlink::without_ipv6(lowered.network) : lowered.network, found.index,
             netlink::Role::original));
  if (by_manager) reconnect(lowered.profile, found.index);
  append(replay.report.failed, restore_carrier_state(lowered.network, found.index));
  if (by_manager || !netlink::find_leases(lowered.network).empty()) {
    // The kernel tells of the lost carrier up to a second late, and a DHCP client then clears up.
    constexpr double clearing_up = 2;
    host::pause(clearing_up);
    append(replay.report.failed, netlink::add_addresses_and_routes(lowered.network, found.index));
  }
  replay.report.restored.push_back("the state of " + found.name);
}

}  // namespace usbeth::undo
