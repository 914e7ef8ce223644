// What the two halves of ethtool.hpp share. Private to this folder.
#pragma once

#include "netlink/ethtool.hpp"

namespace usbeth::netlink {

// Most requests end in an array of any length, which C++ cannot declare, so they are built as
// EthtoolWords, in the order of the fields in <linux/ethtool.h>.
std::error_code ethtool_call(std::string_view interface, void* command, int socket = -1);

// The request that puts back what `ethtool -s` has set.
EthtoolWords read_link_setting(std::string_view interface);

}  // namespace usbeth::netlink
