#include "takeover/lease_keeper.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <condition_variable>

#include "host/process.hpp"
#include "host/threads.hpp"
#include "netlink/ifupdown.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::takeover {

LeaseKeeper::LeaseKeeper(std::string tap, std::optional<netlink::network_manager::Profile> profile,
                         std::vector<netlink::Lease> leases, netlink::NetworkState adopted,
                         Alarm& alarm)
    : tap_(std::move(tap)),
      profile_(std::move(profile)),
      leases_(std::move(leases)),
      adopted_(std::move(adopted)) {
  const SignalsBlocked blocked;
  thread_ = std::jthread([this, &alarm](const std::stop_token& stop) {
    try {
      hand_over(stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) alarm.raise(error.what());
    }
  });
  host::reset_scheduling(thread_.native_handle());
}

void LeaseKeeper::hand_over(const std::stop_token& stop) const {
  netlink::Netlink netlink;
  std::optional<netlink::Link> tap;
  while ((tap = netlink::find_link(netlink, tap_)) && !tap->carrier && !stop.stop_requested()) {
    host::pause(0.2);
  }
  if (!tap || stop.stop_requested()) return;
  if (netlink::network_manager::is_running()) hand_to_network_manager(*tap, stop);
  for (const netlink::Lease& lease : leases_) {
    const std::string& name = lease.interface == adopted_.base.link.name ? tap_ : lease.interface;
    if (lease.keeper != netlink::Lease::Keeper::ifupdown) {
      netlink::resume(lease, name, stop);
    } else if (lease.interface == tap_) {
      netlink::ifupdown::await_configured(tap_, 30, stop);
      add_again(tap->index);
    } else {
      continue;
    }
    if (name == tap_) log::info(fmt::format("{}: {} looks after it", name, lease.program));
  }
  const auto& name = adopted_.base.link.name;
  if (profile_ || std::ranges::count(leases_, name, &netlink::Lease::interface) != 0)
    await_renewal(*tap, stop);
}

void LeaseKeeper::add_again(int index) const {
  const Strings problems = netlink::add_addresses_and_routes(adopted_, index);
  if (!problems.empty()) throw Error(problems.front());
}

// The proof that the keeper's requests get out, and that it takes the answers.
void LeaseKeeper::await_renewal(const netlink::Link& at_start, const std::stop_token& stop) const {
  constexpr std::int64_t grace = 10;  // seconds in which it may still get a new lease
  const auto end_of = [](const std::vector<netlink::Address>& addresses, std::int64_t now) {
    std::int64_t end = 0;
    for (const netlink::Address& each : addresses) {
      if (each.family == AF_INET && each.valid) end = std::max(end, now + *each.valid);
    }
    return end;
  };
  const std::int64_t end = end_of(adopted_.base.addresses, adopted_.taken_at);
  // The owner may put one in its place. That from 169.254/16 is a client's last resort.
  const auto is_new_and_fixed = [this](const netlink::Address& each) {
    return each.family == AF_INET && !each.valid &&
           !netlink::describe(each).starts_with("169.254.") &&
           std::ranges::count(adopted_.base.addresses, each) == 0;
  };
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  netlink::Netlink netlink;
  for (std::int64_t overdue = 0; end != 0 && overdue <= grace;) {
    const std::int64_t left = end - netlink::seconds_since_boot();
    stopped.wait_for(lock, stop, std::chrono::seconds(std::max<std::int64_t>(left / 8, 1)),
                     [] { return false; });
    // After a loss of the link, a client may rightly take minutes.
    const auto tap = netlink::find_link(netlink, at_start.index);
    if (!tap || tap->carrier_changes != at_start.carrier_changes || stop.stop_requested()) return;
    const auto addresses = netlink::list_addresses(netlink, tap->index);
    const std::int64_t now = netlink::seconds_since_boot(), new_end = end_of(addresses, now);
    // Lifetimes are rounded.
    if (new_end > end + 2 || std::ranges::any_of(addresses, is_new_and_fixed)) return;
    if (now > end) ++overdue;
  }
  if (end != 0) throw Error(fmt::format("the lease of {} has ended, and was not renewed", tap_));
}

// Left alone, NetworkManager takes an interface that has addresses for somebody else's, and runs no
// DHCP on it. Told to connect it, it removes the addresses and routes that it does not know, so
// those are added again afterwards.
void LeaseKeeper::hand_to_network_manager(const netlink::Link& tap,
                                          const std::stop_token& stop) const {
  std::string failure;
  try {
    netlink::network_manager::activate_on_tap(profile_, tap_, stop);
  } catch (const Error& error) {
    failure = error.what();
  }
  if (stop.stop_requested()) return;
  const bool connected = netlink::network_manager::is_connected(tap);
  if (!connected && !profile_ && failure.empty()) return;
  if (!connected && !netlink::network_manager::active_profile(tap, true)) {
    throw Error(fmt::format("NetworkManager does not connect {} ({})", tap_, failure));
  }
  add_again(tap.index);
  log::info(fmt::format("{}: NetworkManager {}", tap_,
                        connected ? "keeps the lease and DNS" : "is asking for a lease"));
}

}  // namespace usbeth::takeover
