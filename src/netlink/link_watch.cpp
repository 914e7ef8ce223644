// A notification is only a cue to read the TAP's settings afresh, so it does not matter if some
// are lost in an overrun. A slow poll finds what the kernel changes without one, such as the
// promiscuity that a macvlan's address causes.
#include "netlink/link_watch.hpp"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cerrno>

#include "netlink/moved_tap.hpp"

namespace usbeth::netlink {
namespace {

constexpr auto link_poll_interval = std::chrono::seconds(1);

Fd subscribe_to_links() {
  Fd socket = Netlink::open_socket(NETLINK_ROUTE);
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_errno("cannot watch network interfaces");
  }
  // Also hears the namespace that the TAP may be moved to. If this is refused, the poll remains.
  const int on = 1;
  ::setsockopt(socket.get(), SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, &on, sizeof on);
  return socket;
}

void discard_notifications(const Fd& socket) {
  char first = 0;
  while (::recv(socket.get(), &first, 1, MSG_DONTWAIT) >= 0 || errno == ENOBUFS) continue;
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
  if (const auto link = tap_.link()) return {link->up, link->mtu, link->mac, link->promiscuous};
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
