// Looks after a TAP's settings, on a thread of its own: it adds those that need carrier whenever
// that comes, and tells what has become of the settings, so that they can be carried back.
#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "netlink/network_state.hpp"
#include "takeover/alarm.hpp"

namespace usbeth::takeover {

class TapKeeper {
 public:
  using Listener = std::function<void(const netlink::NetworkState&)>;

  // The TAP with that index has been given `state`. The listener, if any, is called soon after each
  // change, and last by the destructor. The alarm is raised if the first carrier does not bring
  // all.
  TapKeeper(netlink::NetworkState state, int index, Listener listener, Alarm& alarm);
  ~TapKeeper();

 private:
  void watch(const std::stop_token& stop);
  void add_carrier_state();
  void read_state();

  netlink::NetworkState state_;
  int index_;
  Listener listener_;
  Alarm* alarm_;                           // until the first carrier
  std::optional<std::uint32_t> added_at_;  // the carrier_count() then
  std::jthread thread_;
};

}  // namespace usbeth::takeover
