#include "netlink/interface_users.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
// The C library's headers have to come before the kernel's.
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/open_sockets.hpp"
#include "host/thread_times.hpp"
#include "host/threads.hpp"
#include "netlink/ip.hpp"
#include "netlink/link.hpp"
#include "netlink/socket_tables.hpp"

namespace usbeth::netlink {
namespace {

constexpr std::uint16_t ssh_port = 22;

struct TcpConnection {
  std::vector<std::uint8_t> local;
  std::vector<std::uint8_t> peer;
  Attributes routing;  // what else decides its route
};

// Their inodes.
std::set<std::uint64_t> sockets_of_ssh_servers() {
  std::set<std::uint64_t> inodes;
  for (const pid_t process : host::list_processes()) {
    const std::string name = host::name_of_process(process);
    if (!name.starts_with("sshd") && !name.starts_with("dropbear")) continue;
    for (const auto& socket : host::sockets_of(process)) inodes.insert(socket.inode);
  }
  return inodes;
}

// An IPv6 socket may hold an IPv4 connection.
std::vector<std::uint8_t> socket_address(std::uint8_t family, Bytes field) {
  constexpr std::array<std::uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (family == AF_INET) {
    field = field.first(4);
  } else if (std::ranges::equal(field.first(mapped.size()), mapped)) {
    field = field.last(4);
  }
  return {field.begin(), field.end()};
}

std::vector<TcpConnection> list_ssh_connections() {
  const auto held = sockets_of_ssh_servers();
  std::vector<TcpConnection> connections;
  for (const std::uint8_t family : {std::uint8_t{AF_INET}, std::uint8_t{AF_INET6}}) {
    for (const auto& [socket, attributes] :
         list_ip_sockets(family, IPPROTO_TCP, 1U << TCP_ESTABLISHED)) {
      if (ntohs(socket.id.idiag_sport) != ssh_port && ntohs(socket.id.idiag_dport) != ssh_port &&
          !held.contains(socket.idiag_inode)) {
        continue;
      }
      const auto mark = value_of<std::uint32_t>(attributes, INET_DIAG_MARK).value_or(0);
      connections.push_back({socket_address(family, bytes_of(socket.id.idiag_src)),
                             socket_address(family, bytes_of(socket.id.idiag_dst)),
                             {attribute(RTA_OIF, socket.id.idiag_if), attribute(RTA_MARK, mark),
                              attribute(RTA_UID, socket.idiag_uid)}});
    }
  }
  return connections;
}

std::optional<Message<rtmsg>> route_of(Netlink& netlink, const TcpConnection& connection) {
  const auto bits = static_cast<std::uint8_t>(connection.peer.size() * 8);
  const std::uint8_t family = bits == 32 ? AF_INET : AF_INET6;
  Message<rtmsg> request{{family, bits, bits}, connection.routing};
  request.attributes.push_back({RTA_DST, connection.peer});
  request.attributes.push_back({RTA_SRC, connection.local});
  try {
    return netlink.get(RTM_GETROUTE, request);
  } catch (const NetlinkError&) {
    return std::nullopt;  // unreachable
  }
}

// A connection needs both the interface that it leaves by and the one that has its address.
bool depends_on(Netlink& netlink, const TcpConnection& connection, const std::vector<Link>& links,
                std::vector<NeighbourAddress>& first_hops) {
  const auto route = route_of(netlink, connection);
  if (route && route->header.rtm_type == RTN_LOCAL) return false;
  auto addresses = list_addresses(netlink);
  return std::ranges::any_of(links, [&](const Link& link) {
    if (route && value_of<int>(route->attributes, RTA_OIF) == link.index) {
      const auto gateway = gateway_of({.attributes = route->attributes});
      first_hops.push_back({link.name, gateway.empty() ? connection.peer : gateway});
      return true;
    }
    return std::ranges::count(addresses[link.index], connection.local, &Address::local) != 0;
  });
}

}  // namespace

bool is_set_up(int index) {
  Netlink netlink;
  const auto link = find_link(netlink, index);
  const auto is_routable = [](const Address& each) { return each.scope != RT_SCOPE_LINK; };
  return link &&
         (link->master != 0 || std::ranges::any_of(list_addresses(netlink, index), is_routable));
}

InterfaceUsers find_interface_users(int index) {
  Netlink netlink;
  const auto links = links_resting_on(list_links(netlink), index);
  InterfaceUsers users;
  for (const auto& route : list_routes(netlink)) {
    if (route.prefix_length != 0 || route.type != RTN_UNICAST) continue;
    for (const auto& hop : route.hops) {
      if (std::ranges::count(links, hop.interface, &Link::name) == 0) continue;
      users.default_route = true;
      if (!gateway_of(hop).empty()) users.first_hops.push_back({hop.interface, gateway_of(hop)});
    }
  }
  std::set<std::string> peers;
  for (const auto& connection : list_ssh_connections()) {
    if (depends_on(netlink, connection, links, users.first_hops))
      peers.insert(format_ip(connection.peer));
  }
  users.ssh_peers.assign(peers.begin(), peers.end());
  return users;
}

}  // namespace usbeth::netlink
