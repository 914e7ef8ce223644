#include "takeover/tap_record.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/if_tun.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "netlink/namespaces.hpp"

namespace usbeth::takeover {
namespace {

bool ask_interface(const Fd& fd, unsigned long command, const std::string& name, ifreq request) {
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return io_control(fd.get(), command, &request) == 0;
}

bool ask_ethtool(const std::string& name, ethtool_cmd& settings) {
  ifreq request{};
  request.ifr_data = reinterpret_cast<char*>(&settings);
  return ask_interface(netlink::Netlink::open_socket(NETLINK_ROUTE), SIOCETHTOOL, name, request);
}

bool has_tun_flag(const netlink::Link& link, std::uint16_t flag) {
  return netlink::value_of<std::uint8_t>(link.kind_settings, flag).value_or(0) != 0;
}

// The framing, the offloads and the address, which its owner can set without privilege.
void reset_by_attaching(const std::string& name, const netlink::Link& before) {
  const Fd tun(::open("/dev/net/tun", O_RDWR | O_CLOEXEC));
  ifreq framing{};
  framing.ifr_flags = static_cast<short>(
      IFF_TAP | IFF_NO_CARRIER | (has_tun_flag(before, IFLA_TUN_PI) ? 0 : IFF_NO_PI) |
      (has_tun_flag(before, IFLA_TUN_VNET_HDR) ? IFF_VNET_HDR : 0));
  ifreq address{};
  address.ifr_hwaddr.sa_family = ARPHRD_ETHER;
  std::memcpy(address.ifr_hwaddr.sa_data, before.mac.data(), before.mac.size());
  if (tun && ask_interface(tun, TUNSETIFF, name, framing) &&
      io_control(tun.get(), TUNSETOFFLOAD, 0UL) == 0 &&
      ask_interface(tun, SIOCSIFHWADDR, name, address)) {
    return;
  }
  if (errno == EBUSY) throw Error(fmt::format("{} is in use by another program; stop that", name));
  throw_errno(fmt::format("cannot put {} back as it was", name));
}

}  // namespace

std::string tap_record_prefix() { return fmt::format("net{}-", netlink::this_network_namespace()); }

std::vector<std::string> restore_tap(const TapSnapshot& snapshot) {
  const netlink::Link& before = snapshot.adoption.tap_before.base.link;
  netlink::Netlink netlink;
  const auto now = netlink::find_link(netlink, before.index);
  if (!now || !has_tun_flag(*now, IFLA_TUN_PERSIST) || now->kind != before.kind) return {};
  reset_by_attaching(now->name, before);
  // Without the privilege for the rest, the driver did not change it either.
  if (!netlink::may_change_link(netlink, now->index)) return {};
  if (ethtool_cmd settings{.cmd = ETHTOOL_GSET}; ask_ethtool(now->name, settings)) {
    settings.cmd = ETHTOOL_SSET;
    settings.duplex = snapshot.duplex;
    ethtool_cmd_speed_set(&settings, snapshot.mbit);
    ask_ethtool(now->name, settings);
  }
  return undo(snapshot.adoption);
}

TapRecord::TapRecord(std::string_view name, const std::optional<netlink::NetworkState>& adopted) {
  netlink::Netlink netlink;
  const auto tap = netlink::find_link(netlink, name);
  if (!tap || tap->kind != "tun" || !has_tun_flag(*tap, IFLA_TUN_PERSIST)) return;
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  ask_ethtool(tap->name, settings);
  const TapSnapshot snapshot{{netlink::save_network_state(tap->index),
                              adopted.value_or(netlink::NetworkState{.base = {.link = *tap}})},
                             ethtool_cmd_speed(&settings),
                             settings.duplex};
  Record& record = record_.emplace(tap_record_prefix() + tap->name);
  // One that could not be followed is still the only word on how the TAP once was.
  if (record.read()) record.set_aside();
  record.save(encode(snapshot));
}

TapRecord::~TapRecord() {
  if (record_) record_->remove();
}

}  // namespace usbeth::takeover
