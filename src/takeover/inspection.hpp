// Whether an interface can be taken without changing what the machine does.
#pragma once

#include <string>

#include "netlink/interface_users.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::takeover {

// What the user has agreed to.
struct Consent {
  bool uplink = false;  // --uplink: it may carry the default route or SSH
  bool force = false;   // --force: that, and any loss
};

struct Inspection {
  netlink::NetworkState network;
  netlink::InterfaceUsers users;
  Strings warnings;  // of what will not survive
};

// `tap` names the interface that is to carry the traffic meanwhile, if any, and `adopts` says that
// it gets the settings. Changes nothing. Throws Error, with the remedy, to refuse.
Inspection inspect(const netlink::Link& link, const std::string& tap, bool adopts, Consent consent);

}  // namespace usbeth::takeover
