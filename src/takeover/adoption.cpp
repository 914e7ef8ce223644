#include "takeover/adoption.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "usbeth/log.hpp"

namespace usbeth::takeover {

Adoption adopt(std::string_view tap_name, const std::optional<netlink::NetworkState>& state) {
  netlink::Netlink netlink;
  const auto tap = netlink::find_link(netlink, tap_name);
  if (!tap) throw Error(fmt::format("{} went away before it was set up", tap_name));
  Adoption adoption{netlink::save_network_state(tap->index)};
  adoption.adopted = state.value_or(netlink::NetworkState{.base = {.link = *tap}});
  for (const auto& problem :
       netlink::apply_network_state(adoption.adopted, tap->index, netlink::Role::tap)) {
    log::warning(problem);
  }
  return adoption;
}

std::vector<std::string> undo(const Adoption& adoption) {
  netlink::NetworkState before = adoption.tap_before;
  netlink::Link& link = before.base.link;
  netlink::Netlink netlink;
  const auto now = netlink::find_link(netlink, link.index);
  if (!now || now->kind != link.kind) return {};
  try {
    netlink::withdraw_network_state(adoption.adopted, link.index);
  } catch (const netlink::NetlinkError& error) {
    // Without the privilege, adopting changed nothing either.
    if (error.code() == EPERM) return {};
    throw;
  }
  // What the driver set before the adoption it has put back by now, and that must stay.
  netlink::Link restored = *now;
  restored.up = link.up && now->up;
  restored.modes = link.modes;
  restored.port_settings = link.port_settings;
  if (link.mtu != adoption.adopted.base.link.mtu) restored.mtu = link.mtu;
  if (restored.mtu != link.mtu) before.base.ipv6_settings.erase("mtu");
  link = restored;
  return netlink::apply_network_state(before, link.index, netlink::Role::original);
}

}  // namespace usbeth::takeover
