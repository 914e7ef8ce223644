#include "rig/tcp_streams.hpp"

#include <net/if.h>
#include <netinet/in.h>
// The C library's headers have to come before the kernel's.
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <memory>
#include <optional>

#include "host/open_sockets.hpp"
#include "netlink/socket_tables.hpp"

namespace usbeth::rig {
namespace {

// Sets of TCP's states, whose header clashes with linux/tcp.h.
constexpr unsigned established = 1U << 1U;
constexpr unsigned closing = 1U << 4U | 1U << 9U | 1U << 11U;  // FIN-WAIT-1, LAST-ACK and CLOSING

std::uint8_t family_of(bool ipv6) { return ipv6 ? AF_INET6 : AF_INET; }

// Empty once the connection has ended. Its length depends on the kernel's version.
std::vector<std::uint8_t> read_tcp_info(netlink::Netlink* diag, const inet_diag_msg& connection,
                                        const host::OpenSocket& socket) {
  if (diag == nullptr) {
    const Fd copy = host::copy_of(socket);
    if (!copy && errno != EBADF && errno != ESRCH) throw_errno("cannot read TCP's counters");
    std::vector<std::uint8_t> info(sizeof(tcp_info));
    auto size = static_cast<socklen_t>(info.size());
    if (::getsockopt(copy.get(), IPPROTO_TCP, TCP_INFO, info.data(), &size) != 0) return {};
    return info;
  }
  const netlink::Message<inet_diag_req_v2> request{{.sdiag_family = connection.idiag_family,
                                                    .sdiag_protocol = IPPROTO_TCP,
                                                    .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                                                    .id = connection.id}};
  try {
    const auto answer = diag->get<inet_diag_req_v2, inet_diag_msg>(SOCK_DIAG_BY_FAMILY, request);
    const Bytes info = netlink::data_of(answer.attributes, INET_DIAG_INFO);
    return {info.begin(), info.end()};
  } catch (const netlink::NetlinkError& error) {
    if (error.code() == ENOENT || error.code() == ESTALE) return {};
    throw;
  }
}

std::optional<TcpStream> stream_in(Bytes data) {
  tcp_info info{};
  std::ranges::copy(data.first(std::min(data.size(), sizeof info)),
                    reinterpret_cast<std::uint8_t*>(&info));
  if (1U << info.tcpi_state != established) return std::nullopt;
  return TcpStream{info.tcpi_bytes_acked, info.tcpi_bytes_received, info.tcpi_total_retrans,
                   info.tcpi_snd_mss};
}

}  // namespace

bool has_closing_connections(const std::string& interface, bool ipv6) {
  const unsigned index = ::if_nametoindex(interface.c_str());
  const auto connections = netlink::list_ip_sockets(family_of(ipv6), IPPROTO_TCP, closing);
  if (!netlink::has_inet_diag()) return !connections.empty();  // it tells no interface
  return index != 0 && std::ranges::any_of(connections, [&](const auto& each) {
           return each.header.id.idiag_if == index;
         });
}

std::function<TcpStreams()> find_tcp_streams(pid_t process, bool ipv6, unsigned server_port) {
  std::map<std::uint64_t, inet_diag_msg> all;
  for (const auto& [each, attributes] :
       netlink::list_ip_sockets(family_of(ipv6), IPPROTO_TCP, established)) {
    if (ntohs(each.id.idiag_dport) == server_port) all[each.idiag_inode] = each;
  }
  auto sockets = host::sockets_of(process);
  std::erase_if(sockets, [&](const host::OpenSocket& each) { return !all.contains(each.inode); });
  if (!sockets.empty()) sockets.erase(sockets.begin());

  std::shared_ptr<netlink::Netlink> diag;
  if (netlink::has_inet_diag()) {
    diag = std::make_shared<netlink::Netlink>(netlink::Netlink::open_socket(NETLINK_SOCK_DIAG));
  }
  return [diag, all, sockets] {
    TcpStreams streams;
    for (const host::OpenSocket& socket : sockets) {
      if (const auto stream = stream_in(read_tcp_info(diag.get(), all.at(socket.inode), socket)))
        streams[socket.inode] = *stream;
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
