// Has NetworkManager look after a TAP as it did the interface, so that the lease and DNS last.
#pragma once

#include <optional>
#include <string>
#include <thread>

#include "netlink/network_manager.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::takeover {

class LeaseKeeper {
 public:
  // `profile` is the interface's, if NetworkManager had connected it. Works on a thread of its own,
  // from the moment that the TAP has carrier.
  LeaseKeeper(std::string tap, std::optional<netlink::network_manager::Profile> profile,
              netlink::NetworkState adopted);

 private:
  void hand_over(const std::stop_token& stop) const;

  std::string tap_;
  std::optional<netlink::network_manager::Profile> profile_;
  netlink::NetworkState adopted_;
  std::jthread thread_;
};

bool has_ipv4(const std::vector<netlink::Address>& addresses);
// For a TAP on which no DHCP client is known to run.
void warn_of_leases(const std::vector<netlink::Address>& addresses, std::string_view tap);

}  // namespace usbeth::takeover
