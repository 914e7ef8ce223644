#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "netlink/ip.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {
namespace {

using InterfaceNames = std::map<int, std::string>;

NextHop parse_hop(const rtnexthop& header, const Attributes& attributes, InterfaceNames& names) {
  return {names[header.rtnh_ifindex], (header.rtnh_flags & RTNH_F_ONLINK) != 0, header.rtnh_hops,
          only(attributes, {RTA_GATEWAY, RTA_VIA, RTA_FLOW, RTA_ENCAP_TYPE, RTA_ENCAP})};
}

std::vector<NextHop> parse_hops(const Message<rtmsg>& message, InterfaceNames& names) {
  if (const auto index = value_of<int>(message.attributes, RTA_OIF)) {
    const rtnexthop header{.rtnh_flags = static_cast<std::uint8_t>(message.header.rtm_flags),
                           .rtnh_ifindex = *index};
    return {parse_hop(header, message.attributes, names)};
  }
  std::vector<NextHop> hops;
  Bytes rest = data_of(message.attributes, RTA_MULTIPATH);
  for (rtnexthop header{}; rest.size() >= sizeof header; rest = rest.subspan(header.rtnh_len)) {
    std::memcpy(&header, rest.data(), sizeof header);
    if (header.rtnh_len < sizeof header || header.rtnh_len > rest.size()) break;
    hops.push_back(
        parse_hop(header, decode(rest.first(header.rtnh_len).subspan(sizeof header)), names));
  }
  return hops;
}

Route parse_route(const Message<rtmsg>& message, InterfaceNames& names) {
  const auto& [header, attributes] = message;
  Route route{
      .family = header.rtm_family,
      .prefix_length = header.rtm_dst_len,
      .source_length = header.rtm_src_len,
      .tos = header.rtm_tos,
      .protocol = header.rtm_protocol,
      .scope = header.rtm_scope,
      .type = header.rtm_type,
      .table = value_of<std::uint32_t>(attributes, RTA_TABLE).value_or(header.rtm_table),
      .metric = value_of<std::uint32_t>(attributes, RTA_PRIORITY).value_or(0),
      .hops = parse_hops(message, names),
      .attributes = only(attributes, {RTA_DST, RTA_SRC, RTA_PREFSRC, RTA_METRICS, RTA_PREF}),
      .nexthop_id = value_of<std::uint32_t>(attributes, RTA_NH_ID).value_or(0),
  };
  const auto times = value_of<rta_cacheinfo>(attributes, RTA_CACHEINFO);
  if (times && times->rta_expires != 0) {
    route.expires =
        static_cast<std::uint32_t>(std::max(times->rta_expires, 0) / ::sysconf(_SC_CLK_TCK));
  }
  return route;
}

// Of IPv4 routes that tie, the kernel uses the one that it lists first.
bool routes_tie(const Route& one, const Route& other) {
  const auto key = [](const Route& route) {
    return std::tuple(route.family, route.table, route.prefix_length, route.tos, route.metric,
                      value_of<std::uint32_t>(route.attributes, RTA_DST));
  };
  return one.family == AF_INET && key(one) == key(other);
}

Attribute multipath_attribute(const Route& route, const InterfaceIndexes& indexes) {
  Attribute multipath{RTA_MULTIPATH, {}};
  for (const auto& hop : route.hops) {
    const auto tail = encode(hop.attributes);
    const rtnexthop header{static_cast<std::uint16_t>(sizeof header + tail.size()),
                           static_cast<std::uint8_t>(hop.onlink ? RTNH_F_ONLINK : 0),
                           hop.extra_weight, index_of_hop(hop, indexes)};
    for (const Bytes part : {bytes_of(header), Bytes{tail}}) {
      multipath.data.insert(multipath.data.end(), part.begin(), part.end());
    }
  }
  return multipath;
}

Message<rtmsg> route_message(const Route& route, const InterfaceIndexes& indexes) {
  Message<rtmsg> message{{.rtm_family = route.family,
                          .rtm_dst_len = route.prefix_length,
                          .rtm_src_len = route.source_length,
                          .rtm_tos = route.tos,
                          .rtm_protocol = route.protocol,
                          .rtm_scope = route.scope,
                          .rtm_type = route.type},
                         route.attributes};
  auto& attributes = message.attributes;
  attributes.push_back(attribute(RTA_TABLE, route.table));
  attributes.push_back(attribute(RTA_PRIORITY, route.metric));
  if (route.expires) attributes.push_back(attribute(RTA_EXPIRES, *route.expires));
  if (route.nexthop_id != 0) {
    attributes.push_back(attribute(RTA_NH_ID, route.nexthop_id));
  } else if (route.hops.size() == 1 && route.hops[0].extra_weight == 0) {
    const NextHop& hop = route.hops[0];
    if (hop.onlink) message.header.rtm_flags = RTNH_F_ONLINK;
    attributes.push_back(attribute(RTA_OIF, index_of_hop(hop, indexes)));
    attributes.insert(attributes.end(), hop.attributes.begin(), hop.attributes.end());
  } else if (!route.hops.empty()) {
    attributes.push_back(multipath_attribute(route, indexes));
  }
  return message;
}

}  // namespace

int index_of_hop(const NextHop& hop, const InterfaceIndexes& indexes) {
  const auto found = indexes.find(hop.interface);
  if (found == indexes.end()) throw NetlinkError(ENODEV, hop.interface + " is gone");
  return found->second;
}

std::vector<std::uint8_t> gateway_of(const NextHop& hop) {
  const Bytes via = data_of(hop.attributes, RTA_VIA);
  const Bytes address =
      via.empty() ? data_of(hop.attributes, RTA_GATEWAY) : via.subspan(sizeof(sa_family_t));
  return {address.begin(), address.end()};
}

std::string describe(const Route& route) {
  std::string text = "default";
  if (route.prefix_length != 0) {
    text = fmt::format("{}/{}", format_ip(data_of(route.attributes, RTA_DST)), route.prefix_length);
  }
  for (const auto& hop : route.hops) {
    const auto gateway = gateway_of(hop);
    if (!gateway.empty()) text += " via " + format_ip(gateway);
  }
  if (route.table != RT_TABLE_MAIN) text += fmt::format(" table {}", route.table);
  return text;
}

std::vector<Route> list_routes(Netlink& netlink) {
  InterfaceNames names;
  for (const auto& link : list_links(netlink)) names[link.index] = link.name;
  const auto nexthops = list_nexthops(netlink);
  std::vector<Route> routes;
  for (const auto& message : netlink.dump<rtmsg>(RTM_GETROUTE)) {
    const rtmsg& header = message.header;
    if (header.rtm_family != AF_INET && header.rtm_family != AF_INET6) continue;
    if ((header.rtm_flags & RTM_F_CLONED) != 0) continue;
    if (header.rtm_protocol == RTPROT_KERNEL && header.rtm_type != RTN_UNICAST) continue;
    Route& route = routes.emplace_back(parse_route(message, names));
    // With nexthop_compat_mode=0 the kernel tells only the number.
    if (route.nexthop_id != 0) route.hops = hops_of(route.nexthop_id, nexthops);
  }
  for (std::size_t i = 0; i + 1 < routes.size(); ++i) {
    routes[i].wins_tie =
        routes_tie(routes[i], routes[i + 1]) && (i == 0 || !routes_tie(routes[i - 1], routes[i]));
  }
  return routes;
}

void add_route(Netlink& netlink, const Route& route, const InterfaceIndexes& indexes) {
  const auto message = route_message(route, indexes);
  // Without NLM_F_APPEND a route goes before those that it ties with.
  if (netlink.create(RTM_NEWROUTE, route.wins_tie ? 0 : NLM_F_APPEND, message)) return;
  if (!route.wins_tie) return;
  // It came with an address, and the kernel put it last.
  netlink.change(RTM_DELROUTE, 0, message);
  netlink.create(RTM_NEWROUTE, 0, message);
}

void delete_route(Netlink& netlink, const Route& route, const InterfaceIndexes& indexes) {
  netlink.change(RTM_DELROUTE, 0, route_message(route, indexes));
}

}  // namespace usbeth::netlink
