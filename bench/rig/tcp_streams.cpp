#include "rig/tcp_streams.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <netinet/in.h>
// The C library's headers have to come before the kernel's.
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>

#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "netlink/netlink.hpp"

namespace usbeth::rig {
namespace {

// Sets of TCP's states, whose header clashes with linux/tcp.h.
constexpr unsigned established = 1U << 1U;
constexpr unsigned closing = 1U << 4U | 1U << 9U | 1U << 11U;  // FIN-WAIT-1, LAST-ACK and CLOSING

// `peer_port` 0 is any.
std::vector<netlink::Message<inet_diag_msg>> list_connections(bool ipv6, unsigned states,
                                                              unsigned peer_port) {
  netlink::Message<inet_diag_req_v2> request{
      {.sdiag_family = ipv6 ? std::uint8_t{AF_INET6} : std::uint8_t{AF_INET},
       .sdiag_protocol = IPPROTO_TCP,
       .idiag_states = states}};
  request.header.id.idiag_dport = htons(static_cast<std::uint16_t>(peer_port));
  try {
    netlink::Netlink netlink(netlink::Netlink::open_socket(NETLINK_SOCK_DIAG));
    return netlink.dump<inet_diag_msg>(SOCK_DIAG_BY_FAMILY, request);
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot read TCP's counters ({}); try `modprobe tcp_diag`", error.what()));
  }
}

// Inodes by descriptor.
std::map<std::uint64_t, std::uint64_t> sockets_of(pid_t process) {
  const host::SystemFiles files;
  const std::string folder = fmt::format("/proc/{}/fd/", process);
  constexpr std::string_view prefix = "socket:[";
  std::map<std::uint64_t, std::uint64_t> sockets;
  for (const auto& fd : files.list(folder)) {
    const std::string name = files.link_name(folder + fd);
    if (!name.starts_with(prefix)) continue;
    const auto inode = host::number_in(name.substr(prefix.size(), name.size() - prefix.size() - 1));
    sockets[host::number_in(fd).value_or(0)] = inode.value_or(0);
  }
  return sockets;
}

std::optional<TcpStream> read_connection(netlink::Netlink& netlink, const inet_diag_msg& socket) {
  const netlink::Message<inet_diag_req_v2> request{{.sdiag_family = socket.idiag_family,
                                                    .sdiag_protocol = IPPROTO_TCP,
                                                    .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                                                    .id = socket.id}};
  try {
    const auto [now, attributes] =
        netlink.get<inet_diag_req_v2, inet_diag_msg>(SOCK_DIAG_BY_FAMILY, request);
    // Its length depends on the kernel's version.
    const Bytes data = netlink::data_of(attributes, INET_DIAG_INFO);
    if (1U << now.idiag_state != established || data.empty()) return std::nullopt;
    tcp_info info{};
    std::memcpy(&info, data.data(), std::min(data.size(), sizeof info));
    return TcpStream{info.tcpi_bytes_acked, info.tcpi_bytes_received, info.tcpi_total_retrans,
                     info.tcpi_snd_mss};
  } catch (const netlink::NetlinkError& error) {
    if (error.code() == ENOENT || error.code() == ESTALE) return std::nullopt;
    throw;
  }
}

}  // namespace

std::size_t count_sockets(pid_t process) { return sockets_of(process).size(); }

bool has_closing_connections(const std::string& interface, bool ipv6) {
  const unsigned index = ::if_nametoindex(interface.c_str());
  return index != 0 &&
         std::ranges::any_of(list_connections(ipv6, closing, 0),
                             [&](const auto& each) { return each.header.id.idiag_if == index; });
}

std::function<TcpStreams()> find_tcp_streams(pid_t process, bool ipv6, unsigned server_port) {
  std::map<std::uint64_t, inet_diag_msg> all;
  for (const auto& each : list_connections(ipv6, established, server_port)) {
    all[each.header.idiag_inode] = each.header;
  }
  std::vector<inet_diag_msg> sockets;
  for (const auto& [fd, inode] : sockets_of(process)) {
    if (all.contains(inode)) sockets.push_back(all.at(inode));
  }
  if (!sockets.empty()) sockets.erase(sockets.begin());

  const auto netlink =
      std::make_shared<netlink::Netlink>(netlink::Netlink::open_socket(NETLINK_SOCK_DIAG));
  return [netlink, sockets] {
    TcpStreams streams;
    for (const inet_diag_msg& socket : sockets) {
      if (const auto stream = read_connection(*netlink, socket))
        streams[socket.idiag_inode] = *stream;
    }
    return streams;
  };
}

TimedStreams read_at_one_time(const std::function<TcpStreams()>& read,
                              const std::function<double()>& now, double tolerance) {
  constexpr unsigned most_readings = 5;
  TimedStreams quickest;
  double least = std::numeric_limits<double>::infinity();
  for (unsigned i = 0; i < most_readings && least > tolerance; ++i) {
    const double began = now();
    TcpStreams streams = read();
    const double took = now() - began;
    if (took < least) quickest = {std::move(streams), began + took / 2};
    least = std::min(least, took);
  }
  return quickest;
}

}  // namespace usbeth::rig
