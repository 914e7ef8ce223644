// Has whoever looked after the interface do so for the TAP, so that the lease and DNS last.
#pragma once

#include <optional>
#include <string>
#include <thread>

#include "netlink/leases.hpp"
#include "netlink/network_manager.hpp"
#include "takeover/alarm.hpp"

namespace usbeth::takeover {

class LeaseKeeper {
 public:
  // `profile` is the interface's, if NetworkManager had connected it. Works on a thread of its own,
  // from the moment that the TAP has carrier, and raises the alarm if a lease has no keeper then,
  // or if it ends before its first renewal.
  LeaseKeeper(std::string tap, std::optional<netlink::network_manager::Profile> profile,
              std::vector<netlink::Lease> leases, netlink::NetworkState adopted, Alarm& alarm);

 private:
  void hand_over(const std::stop_token& stop) const;
  void add_again(int index) const;
  void await_renewal(const netlink::Link& at_start, const std::stop_token& stop) const;
  void hand_to_network_manager(const netlink::Link& tap, const std::stop_token& stop) const;

  std::string tap_;
  std::optional<netlink::network_manager::Profile> profile_;
  std::vector<netlink::Lease> leases_;
  netlink::NetworkState adopted_;
  std::jthread thread_;
};

}  // namespace usbeth::takeover
