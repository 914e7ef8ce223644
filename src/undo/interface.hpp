// Makes the kernel's new interface what its old one was. Private to this folder.
#pragma once

#include "undo/journal.hpp"

namespace usbeth::undo {

// Throws Error, and leaves the interface down, if the firewall would not apply to it.
void restore_interface(const TakenAdapter& taken, int index, Report& report);

// Has NetworkManager connect the interface again, which removes the addresses and routes that it
// does not know.
void reconnect(const std::string& profile, int index);

// Waits for carrier if the state needs that, and adds what does. Returns a line for each failure.
Strings restore_carrier_state(const netlink::NetworkState& state, int index);

// For a new interface that somebody else has set up: reports rules that have ceased to apply.
void check_firewall(const netlink::NetworkState& state, int index, Report& report);

}  // namespace usbeth::undo
