#include "takeover/lease_keeper.hpp"

#include <fmt/core.h>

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
