// Giving a new interface the name and the index of one that has gone.
#pragma once

#include <string>

#include "netlink/netlink.hpp"

namespace usbeth::netlink {

// Whether change_index() can work. Ask while this process still has CAP_SYS_ADMIN.
bool can_change_index();

// These two need the interface down, wait some seconds for another to let go, and throw Error.
// A new index costs the interface its other settings, and udev takes it for a new one.
void change_index(Netlink& netlink, int index, int wanted);
void change_name(Netlink& netlink, int index, const std::string& wanted);

// Waits as long for the interface with that index to go.
void await_gone(int index);

// udevd renames a new interface, and resets its MAC address and sysctls. This waits some seconds
// for it to finish with one that appeared after `since`, a host::now().
void await_udev(int index, double since = 0);

}  // namespace usbeth::netlink
