#include "netlink/link.hpp"

#include <fcntl.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "netlink/namespaces.hpp"

namespace usbeth::netlink {
namespace {

constexpr unsigned link_mode_flags = IFF_NOARP | IFF_PROMISC | IFF_ALLMULTI | IFF_MULTICAST;

Link parse_link(const Message<ifinfomsg>& message) {
  const auto& [header, attributes] = message;
  const auto number = [&](std::uint16_t type) {
    return value_of<std::uint32_t>(message.attributes, type).value_or(0);
  };
  const auto info = nested_in(attributes, IFLA_LINKINFO);
  const auto xdp = nested_in(attributes, IFLA_XDP);
  Link link{
      .index = header.ifi_index,
      .name = text_of(attributes, IFLA_IFNAME),
      .alias = text_of(attributes, IFLA_IFALIAS),
      .up = (header.ifi_flags & IFF_UP) != 0,
      .carrier = value_of<std::uint8_t>(attributes, IFLA_CARRIER).value_or(0) != 0,
      .promiscuous = number(IFLA_PROMISCUITY) != 0,
      .modes = header.ifi_flags & link_mode_flags,
      .mtu = number(IFLA_MTU),
      .mac = value_of<MacAddress>(attributes, IFLA_ADDRESS).value_or(MacAddress{}),
      .txqueuelen = number(IFLA_TXQLEN),
      .gso_max_size = number(IFLA_GSO_MAX_SIZE),
      .has_xdp = value_of<std::uint8_t>(xdp, IFLA_XDP_ATTACHED).value_or(0) != 0,
      .master = static_cast<int>(number(IFLA_MASTER)),
      .parent = static_cast<int>(number(IFLA_LINK)),
      .parent_namespace = value_of<int>(attributes, IFLA_LINK_NETNSID),
      .kind = text_of(info, IFLA_INFO_KIND),
      .kind_settings = nested_in(info, IFLA_INFO_DATA),
      .port_settings = nested_in(info, IFLA_INFO_SLAVE_DATA),
      .group = number(IFLA_GROUP),
      .carrier_changes = number(IFLA_CARRIER_CHANGES),
  };
  for (const Attribute& each : nested_in(attributes, IFLA_PROP_LIST)) {
    if (each.type == IFLA_ALT_IFNAME) link.alternative_names.push_back(text_of({each}, each.type));
  }
  const auto ipv6 = nested_in(nested_in(attributes, IFLA_AF_SPEC), AF_INET6);
  const Bytes token = data_of(ipv6, IFLA_INET6_TOKEN);
  if (std::ranges::count(token, 0) != std::ssize(token)) {
    link.ipv6_token.assign(token.begin(), token.end());
  }
  // A veth names its peer in the same field, and a VXLAN names its parent in another.
  if (link.kind == "veth") link.parent = 0;
  if (link.kind == "vxlan") {
    link.parent = value_of<int>(link.kind_settings, IFLA_VXLAN_LINK).value_or(0);
  }
  return link;
}

std::optional<Link> request_link(Netlink& netlink, const Message<ifinfomsg>& request) {
  try {
    return parse_link(netlink.get(RTM_GETLINK, request));
  } catch (const NetlinkError& error) {
    if (error.code() == ENODEV) return std::nullopt;
    throw;
  }
}

Message<ifinfomsg> alternative_name_message(int index, const std::string& name) {
  return {{.ifi_index = index},
          {nested_attribute(IFLA_PROP_LIST, {text_attribute(IFLA_ALT_IFNAME, name)})}};
}

}  // namespace

bool is_interface_name(std::string_view name) {
  if (name.empty() || name.size() >= IFNAMSIZ || name == "." || name == "..") return false;
  for (const char each : name) {
    // The kernel reads '%' as a pattern, and takes 0xa0 for a space.
    const auto code = static_cast<unsigned char>(each);
    if (code <= ' ' || code == 0x7f || code == 0xa0) return false;
  }
  return name.find_first_of("/:%") == std::string_view::npos;
}

std::optional<Link> find_link(Netlink& netlink, int index) {
  if (index <= 0) return std::nullopt;
  return request_link(netlink, {{.ifi_index = index}});
}

std::optional<Link> find_link(Netlink& netlink, std::string_view name) {
  if (name.empty() || name.size() >= IFNAMSIZ) return std::nullopt;
  return request_link(netlink, {{}, {text_attribute(IFLA_IFNAME, name)}});
}

std::vector<Link> list_links(Netlink& netlink) {
  std::vector<Link> links;
  for (const auto& message : netlink.dump<ifinfomsg>(RTM_GETLINK)) {
    links.push_back(parse_link(message));
  }
  return links;
}

std::vector<Link> links_resting_on(const std::vector<Link>& all, int index) {
  std::vector<Link> found;
  const auto add = [&](int wanted) {
    const auto link = std::ranges::find(all, wanted, &Link::index);
    if (link != all.end() && std::ranges::count(found, wanted, &Link::index) == 0) {
      found.push_back(*link);
    }
  };
  add(index);
  for (std::size_t i = 0; i < found.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    add(found[i].master);
    for (const auto& link : all) {
      if (link.parent == found[i].index && !link.parent_namespace) add(link.index);
    }
  }
  return found;
}

std::string unused_name(std::string_view prefix) {
  Netlink netlink;
  for (unsigned i = 0;; ++i) {
    std::string name = std::string(prefix) + std::to_string(i);
    if (!find_link(netlink, name)) return name;
  }
}

std::vector<Link> list_links_stacked_from_outside() {
  std::vector<Link> found;
  for (const auto& path : list_network_namespaces()) {
    Fd socket = open_socket_in(Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC)));
    if (!socket) continue;
    Netlink there(std::move(socket));
    const auto links = list_links(there);
    // Asked after the list, as a namespace numbers another when it first has to mention it.
    const auto ours = there.get<rtgenmsg>(RTM_GETNSID, {{}, {attribute(NETNSA_PID, ::gettid())}});
    const int id = value_of<int>(ours.attributes, NETNSA_NSID).value_or(-1);
    for (const auto& link : links) {
      if (link.parent != 0 && link.parent_namespace == id) found.push_back(link);
    }
  }
  return found;
}

void change_link(Netlink& netlink, int index, const LinkChange& change) {
  Message<ifinfomsg> request{{.ifi_index = index}};
  const auto set_flags = [&](unsigned mask, unsigned flags) {
    request.header.ifi_change |= mask;
    request.header.ifi_flags |= flags & mask;
  };
  const auto put = [&](std::uint16_t type, const auto& value) {
    if (value) request.attributes.push_back(attribute(type, *value));
  };
  if (change.up) set_flags(IFF_UP, *change.up ? unsigned{IFF_UP} : 0U);
  if (change.modes) set_flags(link_mode_flags, *change.modes);
  if (change.name) request.attributes.push_back(text_attribute(IFLA_IFNAME, *change.name));
  if (change.alias) {
    request.attributes.push_back({IFLA_IFALIAS, {change.alias->begin(), change.alias->end()}});
  }
  put(IFLA_MTU, change.mtu);
  put(IFLA_ADDRESS, change.mac);
  put(IFLA_TXQLEN, change.txqueuelen);
  put(IFLA_GSO_MAX_SIZE, change.gso_max_size);
  put(IFLA_MASTER, change.master);
  put(IFLA_GROUP, change.group);
  netlink.change(RTM_SETLINK, 0, request);
}

bool may_change_link(Netlink& netlink, int index) {
  try {
    change_link(netlink, index, {});
    return true;
  } catch (const NetlinkError& error) {
    if (error.code() == EPERM) return false;
    throw;
  }
}

void delete_link(Netlink& netlink, int index) {
  netlink.change<ifinfomsg>(RTM_DELLINK, 0, {{.ifi_index = index}});
}

void add_alternative_name(Netlink& netlink, int index, const std::string& name) {
  netlink.change(RTM_NEWLINKPROP, 0, alternative_name_message(index, name));
}

void delete_alternative_name(Netlink& netlink, int index, const std::string& name) {
  netlink.change(RTM_DELLINKPROP, 0, alternative_name_message(index, name));
}

void set_ipv6_token(Netlink& netlink, int index, const std::vector<std::uint8_t>& token) {
  const Attribute ipv6 = nested_attribute(AF_INET6, {{IFLA_INET6_TOKEN, token}});
  netlink.change<ifinfomsg>(RTM_SETLINK, 0,
                            {{.ifi_index = index}, {nested_attribute(IFLA_AF_SPEC, {ipv6})}});
}

}  // namespace usbeth::netlink
