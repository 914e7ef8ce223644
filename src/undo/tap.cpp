// Puts a TAP back as it was found. Nothing may be attached to it.
#include <linux/if_link.h>

#include <cerrno>

#include "host/process.hpp"
#include "netlink/network_manager.hpp"
#include "netlink/networkd.hpp"
#include "netlink/tap.hpp"
#include "undo/revert.hpp"

namespace usbeth::undo {
namespace {

// The framing, the offloads and the address, which the TAP's owner can set without privilege.
void reset_by_attaching(const std::string& name, const AttachedTap& attached) {
  const netlink::Link& found = attached.network.base.link;
  netlink::Tap tap(name, {.virtio_header = netlink::has_tun_flag(found, IFLA_TUN_VNET_HDR),
                          .carrier = false,
                          .packet_info = netlink::has_tun_flag(found, IFLA_TUN_PI)});
  tap.set_mac(found.mac);
  if (attached.modes) tap.set_modes(*attached.modes);
}

}  // namespace

void remember_tap(Journal& journal, std::string_view name) {
  journal.refuse_other_version();
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, name);
  if (!link || !netlink::is_persistent_tap(*link)) return;
  journal.set_aside();
  journal.record(AttachedTap{.network = netlink::save_network_state(link->index),
                             .modes = netlink::link_modes(name)});
}

void revert(const AttachedTap& tap, Replay& replay) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, tap.network.base.link.index);
  if (!link || !netlink::is_persistent_tap(*link)) return;
  // After a kill, io_uring keeps the TAP attached for a moment.
  for (const double end = host::now() + 2;; host::pause(0.05)) {
    try {
      reset_by_attaching(link->name, tap);
      break;
    } catch (const Error&) {
      if (replay.by_owner) return;  // it could not attach before either, and so changed nothing
      if (host::now() > end) throw;
    }
  }
  if (netlink::may_change_link(netlink, link->index)) {
    append(replay.report.failed,
           netlink::apply_network_state(tap.network, link->index, netlink::Role::original));
  }
  replay.report.restored.push_back("the TAP " + link->name);
}

void revert(const ConfiguredTap& tap, Replay& /*replay*/) {
  netlink::Netlink netlink;
  if (netlink::find_link(netlink, tap.index).value_or(netlink::Link{}).kind != "tun") return;
  try {
    netlink::withdraw_network_state(tap.network, tap.index);
  } catch (const netlink::NetlinkError& error) {
    // Without the privilege, configuring it changed nothing either.
    if (error.code() != EPERM && error.code() != ENODEV) throw;
  }
}

void revert(const TemporaryProfile& profile, Replay& replay) {
  for (const auto& name : netlink::network_manager::remove_temporary_profiles(profile.tap)) {
    replay.report.restored.push_back("NetworkManager's profiles, by deleting '" + name + "'");
  }
}

void revert(const TemporaryNetwork& network, Replay& replay) {
  if (!netlink::networkd::withdraw_from_tap(network.tap)) return;
  replay.report.restored.push_back("systemd-networkd's files, by deleting those for " +
                                   network.tap);
}

}  // namespace usbeth::undo
