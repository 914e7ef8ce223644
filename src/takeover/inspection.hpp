// Whether an interface can be taken without changing what the machine does.
#pragma once

#include <string>

#include "netlink/driver_tuning.hpp"
#include "netlink/interface_users.hpp"
#include "netlink/leases.hpp"
#include "netlink/network_manager.hpp"
#include "undo/changes.hpp"

namespace usbeth::takeover {

// What the user has agreed to.
struct Consent {
  bool uplink = false;  // --uplink: it may carry the default route or SSH
  bool force = false;   // --force: that, and any loss
};

struct Inspection {
  netlink::NetworkState network;
  netlink::InterfaceUsers users;
  netlink::DriverTuning tuning;
  std::optional<netlink::network_manager::Profile> profile;
  std::vector<netlink::Lease> leases;
  bool has_settings = false;   // that the kernel's next interface for the adapter would lack
  bool index_changes = false;  // on the way to the TAP or back
  Strings warnings;            // of what --force gives up

  // What a hand-back needs to make the adapter and its interface like this again.
  undo::TakenAdapter journal_entry(const usb::Device& device) const;
};

// `tap` names the interface that is to carry the traffic meanwhile, if any, and `adopts` says that
// it gets the settings. Changes nothing. Throws Error, with the remedy, to refuse.
Inspection inspect(const netlink::Link& link, const std::string& tap, bool adopts, Consent consent);

// Throws Error if the driver cannot do the interface's MTU on that chip.
void check_mtu(const netlink::Link& link, std::string_view chip, unsigned max_mtu,
               std::string_view driver = "usbeth");

}  // namespace usbeth::takeover
