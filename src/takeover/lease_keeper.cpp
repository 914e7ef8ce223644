#include "takeover/lease_keeper.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <condition_variable>

#include "host/process.hpp"
#include "host/threads.hpp"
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
    netlink::resume(lease, name, stop);
    if (name == tap_) log::info(fmt::format("{}: {} looks after it", name, lease.program));
  }
  const auto& name = adopted_.base.link.name;
  if (profile_ || std::ranges::count(leases_, name, &netlink::Lease::interface) != 0)
    await_renewal(tap->index, stop);
}

// The proof that the keeper's requests get out, and that it takes the answers.
void LeaseKeeper::await_renewal(int index, const std::stop_token& stop) const {
  constexpr std::int64_t grace = 10;  // seconds of link, in which it may still get a new lease
  const auto end_of = [](const std::vector<netlink::Address>& addresses, std::int64_t now) {
    std::int64_t end = 0;
    for (const netlink::Address& each : addresses) {
      if (each.family == AF_INET && each.valid) end = std::max(end, now + *each.valid);
    }
    return end;
  };
  const std::int64_t end = end_of(adopted_.base.addresses, adopted_.taken_at);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  netlink::Netlink netlink;
  for (std::int64_t overdue = 0; end != 0 && overdue <= grace;) {
    const std::int64_t left = end - netlink::seconds_since_boot();
    stopped.wait_for(lock, stop, std::chrono::seconds(std::max<std::int64_t>(left / 8, 1)),
                     [] { return false; });
    const auto tap = netlink::find_link(netlink, index);
    if (!tap || stop.stop_requested()) return;
    const auto addresses = netlink::list_addresses(netlink, index);
    const std::int64_t now = netlink::seconds_since_boot(), new_end = end_of(addresses, now);
    // Lifetimes are rounded. And the owner may have put a fixed address in its place.
    if (new_end > end + 2 || (new_end == 0 && netlink::has_ipv4(addresses))) return;
    overdue = now > end && tap->carrier ? overdue + 1 : 0;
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
  const Strings problems = netlink::add_addresses_and_routes(adopted_, tap.index);
  if (!problems.empty()) throw Error(problems.front());
  log::info(fmt::format("{}: NetworkManager {}", tap_,
                        connected ? "keeps the lease and DNS" : "is asking for a lease"));
}

}  // namespace usbeth::takeover
