// The filters and actions of traffic_control.hpp. Private to this folder.
#pragma once

#include "netlink/traffic_control.hpp"

namespace usbeth::netlink {

// Those of one qdisc, in the order in which to add them. `parents` are its handle and its classes'.
std::vector<TcObject> list_filters(Netlink& netlink, const Link& link,
                                   const std::vector<std::uint32_t>& parents, Strings& not_carried);
// Turns a filter's options as they were reported into those that the kernel accepts.
void complete_filter(std::string_view kind, Attributes& options, const Renumbering& renumbering);

}  // namespace usbeth::netlink
