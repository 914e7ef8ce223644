#include <fmt/core.h>
#include <netinet/in.h>

#include <cerrno>
#include <csignal>
#include <set>
#include <system_error>

#include "host/open_sockets.hpp"
#include "host/threads.hpp"
#include "netlink/program_ties.hpp"
#include "netlink/socket_options.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

bool bind_packet_socket(const Fd& socket, int index, std::uint32_t protocol) {
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_protocol = htons(static_cast<std::uint16_t>(protocol)),
                            .sll_ifindex = index};
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool change_ip_group(const Fd& socket, int option, const SocketTie& tie, int index) {
  const auto filter = value_of<group_filter>({{0, tie.data}}, 0).value_or(group_filter{});
  return set_option(socket, static_cast<int>(tie.number), option,
                    group_req{static_cast<std::uint32_t>(index), filter.gf_group});
}

bool join_ip_group(const Fd& socket, const SocketTie& tie, int index) {
  // The program may have joined again by itself.
  if (!change_ip_group(socket, MCAST_JOIN_GROUP, tie, index)) return errno == EADDRINUSE;
  if (tie.data.size() <= sizeof(group_filter)) return true;  // it has no list of sources
  Attributes filter{{0, tie.data}};
  edit_value<group_filter>(filter, 0, [&](group_filter& head) {
    head.gf_interface = static_cast<std::uint32_t>(index);
  });
  return ::setsockopt(socket.get(), static_cast<int>(tie.number), MCAST_MSFILTER,
                      filter[0].data.data(), static_cast<socklen_t>(tie.data.size())) == 0;
}

bool change_notifications(const Fd& socket, int option, std::uint32_t groups) {
  bool done = true;
  for (unsigned bit = 0; bit < 32; ++bit) {
    if ((groups >> bit & 1) != 0) done &= set_option(socket, SOL_NETLINK, option, bit + 1);
  }
  return done;
}

void leave_groups(const Fd& socket, const SocketTie& tie, int index) {
  if (tie.kind == SocketTie::Kind::ip_group) change_ip_group(socket, MCAST_LEAVE_GROUP, tie, index);
  if (tie.kind != SocketTie::Kind::packet_group) return;
  change_packet_group(socket, PACKET_DROP_MEMBERSHIP, index, tie.number, tie.data);
}

void park_one(const Fd& socket, const SocketTie& tie) {
  // tcpdump exits if it finds its socket unbound. So that listens on all interfaces meanwhile, for
  // a protocol that no frame can have.
  constexpr std::uint32_t no_protocol = 0x05ff;
  if (tie.kind == SocketTie::Kind::packet_binding)
    bind_packet_socket(socket, 0, tie.number != 0 ? no_protocol : 0);
  if (tie.kind == SocketTie::Kind::notifications)
    change_notifications(socket, NETLINK_DROP_MEMBERSHIP, tie.number);
  leave_groups(socket, tie, tie.index);
}

bool mend_one(const Fd& socket, const SocketTie& tie, int index) {
  switch (tie.kind) {
    case SocketTie::Kind::packet_binding:
      return address_of<sockaddr_ll>(socket).sll_ifindex > 0 ||
             bind_packet_socket(socket, index, tie.number);
    case SocketTie::Kind::packet_group:
      return change_packet_group(socket, PACKET_ADD_MEMBERSHIP, index, tie.number, tie.data);
    case SocketTie::Kind::ip_group:
      return join_ip_group(socket, tie, index);
    case SocketTie::Kind::device_binding:
      return number_option(socket, SOL_SOCKET, SO_BINDTOIFINDEX) == index ||
             set_option(socket, SOL_SOCKET, SO_BINDTOIFINDEX, index);
    case SocketTie::Kind::notifications:
      break;
  }
  return change_notifications(socket, NETLINK_ADD_MEMBERSHIP, tie.number);
}

// By inode, as a daemon may have forked since.
std::map<std::uint64_t, host::OpenSocket> find_again(const ProgramTies& ties) {
  return ties.sockets.empty() ? std::map<std::uint64_t, host::OpenSocket>{}
                              : host::list_open_sockets();
}

// For a program that has missed the news. Setting an alias makes the kernel tell the state again.
// An interface that has just got its settings is left out until it has carrier, which is news
// anyway.
void announce_links(const ProgramTies& ties) {
  Netlink netlink;
  for (const Link& link : list_links(netlink)) {
    if (!link.carrier && std::ranges::count(ties.sockets, link.index, &SocketTie::index) != 0)
      continue;
    try {
      change_link(netlink, link.index, {.alias = link.alias});
    } catch (const NetlinkError& error) {
      log::debug(error.what());
    }
  }
}

}  // namespace

void mend_shared(ProgramTies ties) {
  std::erase_if(ties.sockets, [](const SocketTie& tie) { return !tie.shared; });
  mend({std::move(ties.sockets)}, {});
}

void park(const ProgramTies& ties) {
  for (const pid_t process : ties.paused) ::kill(process, SIGSTOP);
  const auto open = find_again(ties);
  for (const SocketTie& tie : ties.sockets) {
    if (open.contains(tie.inode)) park_one(host::copy_of(open.at(tie.inode)), tie);
  }
}

Strings mend(const ProgramTies& ties, const InterfaceIndexes& indexes) {
  const auto open = find_again(ties);
  // All leave before any joins. A socket that was not parked still counts itself a member, and in
  // leaving would take another's place in the group away.
  for (const SocketTie& tie : ties.sockets) {
    if (!open.contains(tie.inode) || !indexes.contains(tie.interface)) continue;
    const Fd socket = host::copy_of(open.at(tie.inode));
    for (const int index : {tie.index, indexes.at(tie.interface)}) leave_groups(socket, tie, index);
  }
  std::set<std::string> problems;
  for (const SocketTie& tie : ties.sockets) {
    const bool present = indexes.contains(tie.interface);
    if (!open.contains(tie.inode) || (!present && tie.kind != SocketTie::Kind::notifications))
      continue;
    const host::OpenSocket& found = open.at(tie.inode);
    const Fd socket = host::copy_of(found);
    if (socket ? mend_one(socket, tie, present ? indexes.at(tie.interface) : 0)
               : errno == EBADF || errno == ESRCH) {
      continue;
    }
    const std::string reason = std::generic_category().message(errno);
    problems.insert(fmt::format("cannot mend a socket of {} on {}: {}",
                                host::describe_process(found.process), tie.interface, reason));
  }
  for (const pid_t process : ties.paused) ::kill(process, SIGCONT);
  if (std::ranges::count(ties.sockets, SocketTie::Kind::notifications, &SocketTie::kind) != 0)
    announce_links(ties);
  return {problems.begin(), problems.end()};
}

}  // namespace usbeth::netlink
