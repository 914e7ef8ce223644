// Makes the kernel's new interface what its old one was. Private to this folder.
#pragma once

#include "undo/journal.hpp"

namespace usbeth::undo {

// Throws Error, and leaves the interface down, if the firewall would not apply to it.
void restore_interface(const TakenAdapter& taken, int index, Report& report);

// For a new interface that somebody else has set up: reports rules that have ceased to apply.
void check_firewall(const netlink::NetworkState& state, int index, Report& report);

}  // namespace usbeth::undo
