#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include <algorithm>

#include "netlink/ip.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

std::vector<NexthopObject> list_nexthops(Netlink& netlink) {
  std::vector<NexthopObject> all;
  for (const auto& [header, reported] : netlink.dump<nhmsg>(RTM_GETNEXTHOP)) {
    Attributes kept = only(reported, {NHA_GROUP, NHA_GROUP_TYPE, NHA_RES_GROUP, NHA_BLACKHOLE,
                                      NHA_GATEWAY, NHA_ENCAP_TYPE, NHA_ENCAP, NHA_FDB});
    edit_nested(kept, NHA_RES_GROUP, [](Attributes& group) {
      group = without(group, {NHA_RES_GROUP_PAD, NHA_RES_GROUP_UNBALANCED_TIME});
    });
    const auto link = find_link(netlink, value_of<int>(reported, NHA_OIF).value_or(0));
    all.push_back({value_of<std::uint32_t>(reported, NHA_ID).value_or(0),
                   header.nh_family,
                   header.nh_protocol,
                   {link ? link->name : "", (header.nh_flags & RTNH_F_ONLINK) != 0, 0, kept}});
  }
  std::ranges::sort(all, {}, [](const NexthopObject& each) {
    return std::pair(!data_of(each.hop.attributes, NHA_GROUP).empty(), each.id);
  });
  return all;
}

std::vector<NextHop> hops_of(std::uint32_t id, const std::vector<NexthopObject>& all) {
  const auto found = std::ranges::find(all, id, &NexthopObject::id);
  if (found == all.end()) return {};
  Bytes members = data_of(found->hop.attributes, NHA_GROUP);
  std::vector<NextHop> hops;
  if (members.empty()) {
    const Bytes gateway = data_of(found->hop.attributes, NHA_GATEWAY);
    hops.push_back({.interface = found->hop.interface,
                    .attributes = {{RTA_GATEWAY, {gateway.begin(), gateway.end()}}}});
  }
  for (nexthop_grp member{}; members.size() >= sizeof member;
       members = members.subspan(sizeof member)) {
    std::memcpy(&member, members.data(), sizeof member);
    for (auto& hop : hops_of(member.id, all)) hops.push_back(std::move(hop));
  }
  return hops;
}

// A group that has only lost some members is still there, and gets them back.
void add_nexthop(Netlink& netlink, const NexthopObject& nexthop, const InterfaceIndexes& indexes) {
  Message<nhmsg> message{{.nh_family = nexthop.family,
                          .nh_protocol = nexthop.protocol,
                          .nh_flags = nexthop.hop.onlink ? unsigned{RTNH_F_ONLINK} : 0U},
                         marked_nested(nexthop.hop.attributes, {NHA_RES_GROUP, NHA_ENCAP})};
  message.attributes.push_back(attribute(NHA_ID, nexthop.id));
  if (!nexthop.hop.interface.empty()) {
    message.attributes.push_back(attribute(NHA_OIF, index_of_hop(nexthop.hop, indexes)));
  }
  netlink.create(RTM_NEWNEXTHOP, NLM_F_REPLACE, message);
}

}  // namespace usbeth::netlink
