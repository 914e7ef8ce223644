// A notification is only a cue to read the TAP's settings afresh, so it does not matter if some
// are lost in an overrun. A slow poll finds what the kernel changes without one, such as the
// promiscuity that a macvlan's address causes, and what `ethtool -s` sets.
#include "netlink/link_watch.hpp"

#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/if_tun.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace usbeth::netlink {
namespace {

constexpr auto link_poll_interval = std::chrono::seconds(1);

Fd subscribe_to_links() {
  Fd socket = subscribe(NETLINK_ROUTE, {RTNLGRP_LINK});
  // Also hears the namespace that the TAP may be moved to. If this is refused, the poll remains.
  const int on = 1;
  ::setsockopt(socket.get(), SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, &on, sizeof on);
  return socket;
}

// The number by which this network namespace knows another.
int namespace_id(Netlink& netlink, const Fd& other) {
  Message<rtgenmsg> request{{}, {attribute(NETNSA_FD, other.get())}};
  const auto ask = [&] {
    return value_of<int>(netlink.get(RTM_GETNSID, request).attributes, NETNSA_NSID)
        .value_or(NETNSA_NSID_NOT_ASSIGNED);
  };
  if (const int id = ask(); id != NETNSA_NSID_NOT_ASSIGNED) return id;
  auto assignment = request;
  assignment.attributes.push_back(attribute(NETNSA_NSID, NETNSA_NSID_NOT_ASSIGNED));
  netlink.change(RTM_NEWNSID, 0, assignment);
  return ask();
}

// For a TAP in another network namespace, without the privilege to enter that.
std::optional<LinkSettings> read_moved_tap(const Tap& tap) {
  const Fd there(io_control(tap.fd(), TUNGETDEVNETNS, 0UL));
  ifreq named{};
  if (!there || io_control(tap.fd(), TUNGETIFF, &named) != 0) return std::nullopt;
  try {
    Netlink netlink;
    const auto [header, attributes] = netlink.get<ifinfomsg>(
        RTM_GETLINK, {{},
                      {attribute(IFLA_TARGET_NETNSID, namespace_id(netlink, there)),
                       text_attribute(IFLA_IFNAME, named.ifr_name)}});
    return LinkSettings{
        .up = (header.ifi_flags & IFF_UP) != 0,
        .mtu = value_of<std::uint32_t>(attributes, IFLA_MTU).value_or(0),
        .mac = value_of<MacAddress>(attributes, IFLA_ADDRESS).value_or(MacAddress{}),
        .promiscuous = value_of<std::uint32_t>(attributes, IFLA_PROMISCUITY) > 0U};
  } catch (const NetlinkError&) {
    return std::nullopt;  // it moved on, or was renamed, between the calls
  }
}

}  // namespace

LinkWatch::LinkWatch(EventLoop& loop, const Tap& tap, Listener listener)
    : tap_(tap), listener_(std::move(listener)), notifications_(subscribe_to_links()) {
  current_ = read();
  watch_ = loop.watch(notifications_.get(), EventLoop::Ready::read, [this] {
    discard_notifications(notifications_);
    refresh();
  });
  timer_ = loop.timer([this] {
    timer_->start(link_poll_interval);
    refresh();
  });
  timer_->start(link_poll_interval);
}

LinkSettings LinkWatch::read() const {
  if (const auto link = tap_.link()) {
    return {link->up, link->mtu,    link->mac,      link->promiscuous,
            false,    tap_.modes(), tap_.offloads()};
  }
  if (const auto moved = read_moved_tap(tap_)) return *moved;
  LinkSettings settings = current_;
  settings.deleted = tap_.deleted();
  return settings;
}

void LinkWatch::refresh() {
  const LinkSettings settings = read();
  if (settings == current_) return;
  current_ = settings;
  const Listener listener = listener_;  // it may destroy this watch
  listener(settings);
}

}  // namespace usbeth::netlink
