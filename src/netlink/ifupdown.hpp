// Debian's ifupdown, for an interface marked `allow-hotplug`. systemd runs ifdown when such an
// interface goes, which also ends its DHCP client, and ifup when another has its name.
#pragma once

#include <stop_token>
#include <string>

namespace usbeth::netlink::ifupdown {

bool is_hotplugged(const std::string& interface);
// Runs both once more, so that no earlier run is left to get in the way. Returns when ifup has
// finished, or waits for a lease. Throws Error.
void restart(const std::string& interface);
// Waits for ifup to finish, and returns whether it has.
bool await_configured(const std::string& interface, double seconds,
                      const std::stop_token& stop = {});

}  // namespace usbeth::netlink::ifupdown
