// The link as `ethtool` shows and sets it on the TAP. The kernel only stores what either side
// writes there, so whatever differs from the last that usbeth wrote is the user's wish.
#pragma once

#include <optional>

#include "netlink/tap.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::service {

// `options` with the speeds of `modes`, or nothing if the interface has no such speed.
std::optional<LinkOptions> with_modes(LinkOptions options, const netlink::LinkModes& modes);

class TapLink {
 public:
  TapLink(netlink::Tap& tap, const LinkOptions& options, unsigned top_mbit = 1000);

  // Shows that state. Returns what the chip should offer, after any `ethtool -s` since the last
  // call.
  const LinkOptions& update(const LinkState& link);

 private:
  netlink::Tap& tap_;
  LinkOptions options_;
  unsigned supported_;
  std::optional<netlink::LinkModes> shown_;
};

}  // namespace usbeth::service
