#pragma once

#include <optional>

#include "netlink/link_watch.hpp"
#include "netlink/tap.hpp"

namespace usbeth::netlink {

// The settings of a TAP in another network namespace, without the privilege to enter that.
std::optional<LinkSettings> read_moved_tap(const Tap& tap);

}  // namespace usbeth::netlink
