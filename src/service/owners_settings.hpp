// What the owner has set on the kernel's interface with ethtool becomes usbeth's own, since it is
// often a workaround for a faulty chip. The command line takes precedence.
#pragma once

#include "service/service.hpp"
#include "takeover/takeover.hpp"

namespace usbeth::service {

// The speed, pause, EEE and receive checksums. Call it while the kernel's driver has the adapter.
// Throws Error for a setting that usbeth cannot do.
void inherit_settings(Config& config, const takeover::Takeover& takeover);

// Switches off on the TAP the offloads that are off in `tuning`, and GRO under --no-gro.
void inherit_offloads(const netlink::DriverTuning& tuning, const tap::Options& options,
                      const std::string& tap, undo::Journal& journal);

}  // namespace usbeth::service
