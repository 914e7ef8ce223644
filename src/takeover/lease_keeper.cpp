// Left alone, NetworkManager takes an interface that has addresses for somebody else's, and runs no
// DHCP on it. Told to connect it, it removes the addresses and routes that it does not know, so
// those are added again afterwards.
#include "takeover/lease_keeper.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "host/process.hpp"
#include "host/threads.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::takeover {

LeaseKeeper::LeaseKeeper(std::string tap, std::optional<netlink::network_manager::Profile> profile,
                         netlink::NetworkState adopted)
    : tap_(std::move(tap)), profile_(std::move(profile)), adopted_(std::move(adopted)) {
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      hand_over(stop);
    } catch (const std::exception& error) {
      log::warning(error.what());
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
  try {
    netlink::network_manager::activate_on_tap(profile_, tap_, stop);
  } catch (const Error& error) {
    log::warning(fmt::format("NetworkManager has not connected {} so far: {}", tap_, error.what()));
  }
  if (stop.stop_requested()) return;
  const bool connected = netlink::network_manager::is_connected(*tap);
  if (profile_ || connected) {
    for (const auto& problem : netlink::add_addresses_and_routes(adopted_, tap->index)) {
      log::warning(problem);
    }
  }
  if (connected) {
    log::info(fmt::format("{}: NetworkManager keeps the lease and DNS", tap_));
  } else if (!profile_ && !has_ipv4(adopted_.base.addresses)) {
    log::warning(
        fmt::format("NetworkManager had not connected the adapter, so {0} has no address; "
                    "restart usbeth, or give {0} a profile named usbeth-{0}",
                    tap_));
  } else {
    warn_of_leases(adopted_.base.addresses, tap_);
  }
}

bool has_ipv4(const std::vector<netlink::Address>& addresses) {
  return std::ranges::count(addresses, AF_INET, &netlink::Address::family) != 0;
}

void warn_of_leases(const std::vector<netlink::Address>& addresses, std::string_view tap) {
  for (const auto& address : addresses) {
    if (address.family != AF_INET || !address.valid) continue;
    log::warning(fmt::format("the lease of {} ends in {} s; run a DHCP client on {} to keep it",
                             netlink::describe(address), *address.valid, tap));
  }
}

}  // namespace usbeth::takeover
