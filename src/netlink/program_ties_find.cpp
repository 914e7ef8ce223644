#include <fmt/core.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "host/open_sockets.hpp"
#include "host/system_files.hpp"
#include "host/threads.hpp"
#include "netlink/dhcp_clients.hpp"
#include "netlink/multicast.hpp"
#include "netlink/namespaces.hpp"
#include "netlink/program_ties.hpp"
#include "netlink/socket_options.hpp"
#include "netlink/socket_tables.hpp"

namespace usbeth::netlink {
namespace {

constexpr std::string_view for_want_of_rights =
    "keeping that takes Linux 5.6 and the right to trace the program";

bool is_in_this_namespace(const Fd& socket) {
  const Fd its(io_control(socket.get(), SIOCGSKNS, 0UL));
  struct stat status{};
  return ::fstat(its.get(), &status) == 0 && status.st_ino == this_network_namespace();
}

// The socket's list of sources for the group, as a group_filter. Empty if it is no member.
std::vector<std::uint8_t> read_filter(const Fd& socket, int level, const IpGroup& group) {
  group_filter filter{.gf_interface = static_cast<std::uint32_t>(group.index)};
  if (level == IPPROTO_IP) {
    sockaddr_in address{.sin_family = AF_INET};
    std::memcpy(&address.sin_addr, group.address.data(), sizeof address.sin_addr);
    std::memcpy(&filter.gf_group, &address, sizeof address);
  } else {
    sockaddr_in6 address{.sin6_family = AF_INET6};
    std::memcpy(&address.sin6_addr, group.address.data(), sizeof address.sin6_addr);
    std::memcpy(&filter.gf_group, &address, sizeof address);
  }
  // The first answer tells how many sources there are.
  auto size = static_cast<socklen_t>(sizeof filter);
  if (::getsockopt(socket.get(), level, MCAST_MSFILTER, &filter, &size) != 0) return {};
  std::vector<std::uint8_t> whole = attribute(0, filter).data;
  whole.resize(sizeof filter + filter.gf_numsrc * sizeof(sockaddr_storage));
  size = static_cast<socklen_t>(whole.size());
  if (::getsockopt(socket.get(), level, MCAST_MSFILTER, whole.data(), &size) != 0) return {};
  return whole;
}

// How many users each thing has that a packet socket can join.
using UserCounts = std::map<std::tuple<int, std::uint32_t, std::vector<std::uint8_t>>, unsigned>;

UserCounts count_users() {
  constexpr std::uint16_t all_multicast_users = 61;  // IFLA_ALLMULTI, from Linux 6.1
  UserCounts counts;
  for (const LinkGroup& group : list_link_groups()) {
    counts[{group.index, PACKET_MR_MULTICAST, {group.mac.begin(), group.mac.end()}}] = group.users;
  }
  for (const auto& [header, attributes] : Netlink().dump<ifinfomsg>(RTM_GETLINK)) {
    for (const auto& [type, count] :
         {std::pair<std::uint32_t, std::uint16_t>{PACKET_MR_PROMISC, IFLA_PROMISCUITY},
          {PACKET_MR_ALLMULTI, all_multicast_users}}) {
      const unsigned users = value_of<std::uint32_t>(attributes, count).value_or(0);
      if (users != 0) counts[{header.ifi_index, type, {}}] = users;
    }
  }
  return counts;
}

class TieFinder {
 public:
  explicit TieFinder(const std::vector<Link>& links) : links_(links) {
    for (const Link& link : links) names_[link.index] = link.name;
  }

  ProgramTies find(bool index_changes) {
    find_packet_sockets();
    find_ip_groups();
    if (index_changes) find_device_bindings();
    std::set<pid_t> seen;
    for (const DhcpClient& client : find_dhcp_clients(links_)) {
      using enum DhcpClient::Kind;
      if (!seen.insert(client.process).second) continue;
      // OpenWrt's netifd ends its own and starts another, and would wait for a paused one.
      if (client.kind == udhcpc && !host::find_process("netifd"))
        ties_.paused.push_back(client.process);
      if (client.kind == dhcpcd || client.kind == dhcpcd_manager) find_notifications(client);
    }
    ties_.out_of_reach.assign(out_of_reach_.begin(), out_of_reach_.end());
    return std::move(ties_);
  }

 private:
  // Only when there is something to look for, as it reads every process.
  const std::map<std::uint64_t, host::OpenSocket>& open_sockets() {
    if (!open_) open_ = host::list_open_sockets();
    return *open_;
  }

  Fd copy_of(std::uint64_t inode) {
    return open_sockets().contains(inode) ? host::copy_of(open_sockets().at(inode)) : Fd();
  }

  // These two set a new interface up afresh.
  bool looks_after_itself(std::uint64_t inode) {
    if (!open_sockets().contains(inode)) return false;
    const std::string name = host::name_of_process(open_sockets().at(inode).process);
    return name == "NetworkManager" || name == "systemd-network";
  }

  void note_out_of_reach(const std::string& what, std::uint64_t inode, std::uint32_t user,
                         std::string_view why = for_want_of_rights) {
    const std::string program =
        open_sockets().contains(inode)
            ? host::describe_process(open_sockets().at(inode).process)
            : fmt::format("the program of user {} that has socket {}", user, inode);
    out_of_reach_.insert(fmt::format("{} of {} ({})", what, program, why));
  }

  void add(SocketTie::Kind kind, std::uint64_t inode, int index, std::uint32_t number = 0,
           std::vector<std::uint8_t> data = {}) {
    ties_.sockets.push_back({kind, inode, names_.at(index), index, number, std::move(data)});
  }

  void find_packet_sockets() {
    for (const PacketSocket& socket : list_packet_sockets()) {
      const bool bound = names_.contains(socket.index);
      if ((!bound && socket.index != 0) || looks_after_itself(socket.inode)) continue;
      const Fd copy = copy_of(socket.inode);
      if (copy) find_packet_groups(copy, socket.inode);
      if (!bound) continue;
      const std::string where = " socket on " + names_.at(socket.index);
      if (!copy) {
        if (std::ranges::count(list_packet_sockets(), socket) == 0) continue;  // closed meanwhile
        note_out_of_reach("the packet" + where, socket.inode, socket.user);
      } else if (number_option(copy, SOL_PACKET, PACKET_FANOUT) != 0 ||
                 number_option(copy, SOL_SOCKET, SO_TYPE) == SOCK_PACKET) {
        note_out_of_reach("the packet" + where, socket.inode, socket.user,
                          "the kernel cannot move a fanout or SOCK_PACKET socket");
      } else {
        add(SocketTie::Kind::packet_binding, socket.inode, socket.index, socket.protocol);
      }
    }
  }

  // Only packet_diag lists a socket's groups, and a Raspberry Pi's kernel lacks that. But joining a
  // group that is in use changes no filter, and adds a user only if the socket was none before.
  void find_packet_groups(const Fd& copy, std::uint64_t inode) {
    UserCounts before = count_users();
    const auto change = [&](int option, const auto& group) {
      const auto& [index, type, address] = group;
      return names_.contains(index) && change_packet_group(copy, option, index, type, address);
    };
    std::erase_if(before,
                  [&](const auto& each) { return !change(PACKET_ADD_MEMBERSHIP, each.first); });
    UserCounts joined = count_users();
    for (const auto& [group, users] : before) {
      change(PACKET_DROP_MEMBERSHIP, group);
      const auto& [index, type, address] = group;
      if (joined[group] == users) add(SocketTie::Kind::packet_group, inode, index, type, address);
    }
  }

  void find_ip_groups() {
    std::vector<IpGroup> groups = list_joined_groups();
    std::erase_if(groups, [this](const IpGroup& group) { return !names_.contains(group.index); });
    if (groups.empty()) return;
    std::set<std::uint64_t> examined;
    for (const auto& [inode, socket] : open_sockets()) {
      const std::string protocol = host::protocol_of(socket);
      if (!protocol.starts_with("UDP") && !protocol.starts_with("RAW")) continue;
      const Fd copy = host::copy_of(socket);
      if (!copy || !is_in_this_namespace(copy)) continue;
      examined.insert(inode);
      for (IpGroup& group : groups) {
        const int level = group.address.size() == 4 ? int{IPPROTO_IP} : int{IPPROTO_IPV6};
        auto filter = read_filter(copy, level, group);
        if (filter.empty()) continue;
        group.users -= std::min(group.users, 1U);
        if (looks_after_itself(inode)) continue;
        add(SocketTie::Kind::ip_group, inode, group.index, static_cast<std::uint32_t>(level),
            filter);
      }
    }
    const auto left = std::ranges::find_if(groups, &IpGroup::users);
    if (left != groups.end()) blame_unexamined(*left, examined);
  }

  // Nothing tells which of them is the member. If there is none, the member is the kernel.
  void blame_unexamined(const IpGroup& group, const std::set<std::uint64_t>& examined) {
    const auto what =
        fmt::format("any membership in {} on {}", format_ip(group.address), names_.at(group.index));
    for (const std::uint8_t family : {std::uint8_t{AF_INET}, std::uint8_t{AF_INET6}}) {
      for (const auto& [socket, attributes] : list_ip_sockets(family, IPPROTO_UDP)) {
        if (examined.contains(socket.idiag_inode) || looks_after_itself(socket.idiag_inode))
          continue;
        // With the right to trace, one that no process holds is a tunnel's, or is new.
        if (!examined.empty() && !open_sockets().contains(socket.idiag_inode)) continue;
        note_out_of_reach(what, socket.idiag_inode, socket.idiag_uid);
      }
    }
  }

  void find_device_bindings() {
    for (const std::uint8_t family : {std::uint8_t{AF_INET}, std::uint8_t{AF_INET6}}) {
      for (const std::uint8_t protocol : {std::uint8_t{IPPROTO_TCP}, std::uint8_t{IPPROTO_UDP}}) {
        for (const auto& [socket, attributes] : list_ip_sockets(family, protocol)) {
          const auto index = static_cast<int>(socket.id.idiag_if);
          const std::uint64_t inode = socket.idiag_inode;
          if (index != links_.front().index || inode == 0 || looks_after_itself(inode)) continue;
          if (copy_of(inode)) {
            add(SocketTie::Kind::device_binding, inode, index);
          } else {
            note_out_of_reach("the socket on " + names_.at(index), inode, socket.idiag_uid);
          }
        }
      }
    }
  }

  // Once dhcpcd has heard from the kernel or from udev that the interface is gone, it exits, or
  // ignores the TAP. Otherwise it goes on as before.
  void find_notifications(const DhcpClient& client) {
    const auto sockets = host::sockets_of(client.process);
    bool reached = !sockets.empty();
    for (const host::OpenSocket& socket : sockets) {
      const Fd copy = host::copy_of(socket);
      reached &= static_cast<bool>(copy);
      const auto address = address_of<sockaddr_nl>(copy);
      if (address.nl_family != AF_NETLINK || address.nl_groups == 0) continue;
      const int index = std::ranges::find(links_, client.interface, &Link::name)->index;
      add(SocketTie::Kind::notifications, socket.inode, index, address.nl_groups);
      ties_.sockets.back().shared = client.kind == DhcpClient::Kind::dhcpcd_manager;
    }
    if (!reached)
      out_of_reach_.insert(fmt::format("the lease of {} ({})",
                                       host::describe_process(client.process), for_want_of_rights));
  }

  const std::vector<Link>& links_;
  std::map<int, std::string> names_;
  std::optional<std::map<std::uint64_t, host::OpenSocket>> open_;
  std::set<std::string> out_of_reach_;
  ProgramTies ties_;
};

}  // namespace

ProgramTies find_program_ties(const std::vector<Link>& links, bool index_changes) {
  return links.empty() ? ProgramTies{} : TieFinder(links).find(index_changes);
}

}  // namespace usbeth::netlink
