#include "takeover/tap_keeper.hpp"

#include <linux/rtnetlink.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "host/process.hpp"
#include "host/threads.hpp"
#include "netlink/nftables.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::takeover {
namespace {

// Seconds. Some changes, such as most sysctls', are not announced.
constexpr double longest_rest = 60;
constexpr double shortest_rest = 0.3;

template <typename Step>
void log_failure(log::Level level, Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    log::write(level, error.what());
  }
}

}  // namespace

TapKeeper::TapKeeper(netlink::NetworkState state, int index, Listener listener, Alarm& alarm)
    : state_(std::move(state)), index_(index), listener_(std::move(listener)), alarm_(&alarm) {
  if (!listener_ && !state_.needs_carrier()) return;
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    log_failure(log::Level::warning, [&] { watch(stop); });
  });
  host::reset_scheduling(thread_.native_handle());
}

TapKeeper::~TapKeeper() {
  thread_ = {};
  if (!listener_) return;
  log_failure(log::Level::debug, [this] { read_state(); });
  for (const auto& each : state_.not_carried) log::warning(each + " ends with the TAP");
}

void TapKeeper::watch(const std::stop_token& stop) {
  const Fd woken(::eventfd(0, EFD_CLOEXEC));
  const std::stop_callback wake(stop, [&] { ::eventfd_write(woken.get(), 1); });
  const Fd routing =
      listener_ ? netlink::subscribe(NETLINK_ROUTE,
                                     {RTNLGRP_LINK, RTNLGRP_TC, RTNLGRP_IPV4_IFADDR,
                                      RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV4_NETCONF, RTNLGRP_IPV6_IFADDR,
                                      RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV6_NETCONF, RTNLGRP_NEXTHOP})
                : netlink::subscribe(NETLINK_ROUTE, {RTNLGRP_LINK});
  Fd firewall;
  double rest = shortest_rest;
  for (double due = 0; !stop.stop_requested();) {
    log_failure(log::Level::debug, [this] { add_carrier_state(); });
    if (const double began = host::now(); began >= due) {
      if (listener_ && !firewall) firewall = netlink::subscribe_to_nftables();
      if (listener_) log_failure(log::Level::debug, [this] { read_state(); });
      // A large routing table that changes all the time must not cost a core.
      rest = std::max(shortest_rest, 20 * (host::now() - began));
      due = host::now() + std::max(rest, longest_rest);
    }
    std::array<pollfd, 3> ready{
        {{routing.get(), POLLIN}, {firewall.get(), POLLIN}, {woken.get(), POLLIN}}};
    ::poll(ready.data(), ready.size(),
           static_cast<int>(std::max(due - host::now(), 0.0) * 1000) + 1);
    ::poll(&ready.back(), 1, 20);  // changes come in bursts
    bool changed = netlink::discard_notifications(routing);
    if (firewall) changed |= netlink::discard_notifications(firewall);
    if (changed) due = std::min(due, host::now() + rest);
  }
}

void TapKeeper::add_carrier_state() {
  if (!state_.needs_carrier()) return;
  const auto count = netlink::carrier_count(state_, index_);
  if (!count || std::exchange(added_at_, count) == count) return;
  const Strings problems = netlink::add_carrier_state(state_, index_);
  if (netlink::carrier_count(state_, index_) != count)
    return;  // the next carrier brings another try
  Alarm* alarm = std::exchange(alarm_, nullptr);
  for (const auto& each : problems) alarm != nullptr ? alarm->raise(each) : log::warning(each);
}

void TapKeeper::read_state() {
  netlink::NetworkState now = netlink::save_network_state(index_);
  netlink::Netlink netlink;
  const auto tap = netlink::find_link(netlink, index_);
  if (!tap || tap->kind != "tun") return;  // what was read may be half gone
  const auto count = netlink::carrier_count(state_, index_);
  if (tap->up && state_.needs_carrier() && (!count || added_at_ != count)) {
    const auto has_nexthop = [](const netlink::Route& route) { return route.nexthop_id != 0; };
    now.nexthops = state_.nexthops;
    now.above = state_.above;
    std::erase_if(now.base.neighbours, std::mem_fn(&netlink::Neighbour::managed));
    std::ranges::copy_if(state_.base.neighbours, std::back_inserter(now.base.neighbours),
                         &netlink::Neighbour::managed);
    std::erase_if(now.routes, has_nexthop);
    std::ranges::copy_if(state_.routes, std::back_inserter(now.routes), has_nexthop);
  } else {
    added_at_ = netlink::carrier_count(now, index_);
  }
  state_ = std::move(now);
  listener_(state_);
}

}  // namespace usbeth::takeover
