// systemd-networkd, through its files in /run and networkctl.
#pragma once

#include <optional>
#include <string>

namespace usbeth::netlink::networkd {

// What it has set an interface up from.
struct Network {
  std::string file;
  std::string iaid;  // by which DHCP servers know the interface; empty if they do not
};

// Nothing if it does not run, or leaves the interface alone.
std::optional<Network> network_of(int index);
// Waits some seconds for it to take a new interface on, and to remove what it finds there.
bool await_managed(int index);

// Has it set that TAP up from the same file, which may match by what a TAP lacks, such as a
// permanent address. With `first`, no other file takes precedence. Throws Error.
void extend_to_tap(const Network& network, const std::string& tap, bool first);
// Returns whether there was anything to remove.
bool withdraw_from_tap(const std::string& tap);

}  // namespace usbeth::netlink::networkd
