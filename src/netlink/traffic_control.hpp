// An interface's whole tree of qdiscs, classes and filters, kept as the kernel reports it and sent
// back. Only the kinds whose report is known to be complete are carried.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

struct TcObject {
  std::uint16_t type = 0;  // RTM_NEWQDISC, RTM_NEWTCLASS or RTM_NEWTFILTER
  std::uint32_t handle = 0;
  std::uint32_t parent = 0;
  std::uint32_t info = 0;  // a filter's priority and protocol
  Attributes attributes;   // without counters
};

// From the index that an interface had to the one that stands for it now.
using Renumbering = std::map<int, int>;

// By the index of their interface, each in the order in which to add them. Appends to `not_carried`
// what cannot be added again.
std::map<int, std::vector<TcObject>> list_traffic_control(Netlink& netlink,
                                                          const std::vector<Link>& links,
                                                          Strings& not_carried);
// Such as "the htb class 1:10".
std::string describe(const TcObject& object);
// The attributes of the request that adds it.
Attributes request_for(const TcObject& object, const Renumbering& renumbering);

// These throw NetlinkError.
void add_tc_object(Netlink& netlink, int index, const TcObject& object,
                   const Renumbering& renumbering);
// Deletes the interface's egress tree, its ingress tree or both: those that `objects` has.
void clear_traffic_control(Netlink& netlink, int index, const std::vector<TcObject>& objects);

// A mirred action, on whichever interface. The kernel disables it when its target goes away.
struct Mirror {
  int target = 0;
  Attributes options;
};

std::vector<Mirror> list_mirrors(Netlink& netlink);
void point_mirror(Netlink& netlink, const Mirror& mirror, int target);

}  // namespace usbeth::netlink
