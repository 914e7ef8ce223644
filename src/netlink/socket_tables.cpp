#include "netlink/socket_tables.hpp"

#include <linux/sock_diag.h>

#include <span>

#include "host/fields.hpp"
#include "host/system_files.hpp"

namespace usbeth::netlink {
namespace {

using IpSockets = std::vector<Message<inet_diag_msg>>;

std::optional<IpSockets> ask_inet_diag(const inet_diag_req_v2& request) {
  try {
    return Netlink(Netlink::open_socket(NETLINK_SOCK_DIAG))
        .dump<inet_diag_msg, inet_diag_req_v2>(SOCK_DIAG_BY_FAMILY, {request});
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Such as "0100007F:0016": the address's words as they lie in memory, and the port.
void read_end(std::string_view text, std::span<__be32> address, __be16& port) {
  const std::size_t colon = text.find(':');
  for (std::size_t i = 0; i < address.size() && 8 * i + 8 <= std::min(colon, text.size()); ++i) {
    address[i] = host::number_in<std::uint32_t>(text.substr(8 * i, 8), 16).value_or(0);
  }
  port = htons(host::number_in<std::uint16_t>(text.substr(colon + 1), 16).value_or(0));
}

IpSockets read_from_proc(const inet_diag_req_v2& request) {
  enum Column : std::size_t { local = 1, peer = 2, state = 3, user = 7, inode = 9 };
  std::string name = request.sdiag_protocol == IPPROTO_TCP ? "tcp" : "udp";
  if (request.sdiag_family == AF_INET6) name += '6';
  IpSockets sockets;
  for (const Strings& row : read_proc_table(name)) {
    if (row.size() <= inode) continue;
    const auto number = host::number_in<std::uint8_t>(row[state], 16);
    if (!number || (request.idiag_states >> *number & 1) == 0) continue;
    inet_diag_msg socket{.idiag_family = request.sdiag_family,
                         .idiag_state = *number,
                         .idiag_uid = host::number_in<std::uint32_t>(row[user]).value_or(0),
                         .idiag_inode = host::number_in<std::uint32_t>(row[inode]).value_or(0)};
    read_end(row[local], socket.id.idiag_src, socket.id.idiag_sport);
    read_end(row[peer], socket.id.idiag_dst, socket.id.idiag_dport);
    sockets.push_back({socket});
  }
  return sockets;
}

}  // namespace

std::vector<Strings> read_proc_table(const std::string& name) {
  const std::string text = host::SystemFiles().read("/proc/thread-self/net/" + name).value_or("");
  std::vector<Strings> rows;
  for (const auto line : host::lines_of(text)) {
    const auto words = host::words_of(line);
    rows.emplace_back(words.begin(), words.end());
  }
  return rows;
}

bool has_inet_diag() {
  static const bool has =
      ask_inet_diag({.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP}).has_value();
  return has;
}

IpSockets list_ip_sockets(std::uint8_t family, std::uint8_t protocol, std::uint32_t states) {
  const inet_diag_req_v2 request{
      .sdiag_family = family, .sdiag_protocol = protocol, .idiag_states = states};
  auto sockets = has_inet_diag() ? ask_inet_diag(request) : std::nullopt;
  return sockets ? std::move(*sockets) : read_from_proc(request);
}

std::vector<PacketSocket> list_packet_sockets() {
  enum Column : std::size_t { protocol = 3, interface = 4, user = 7, inode = 8 };
  std::vector<PacketSocket> sockets;
  for (const Strings& row : read_proc_table("packet")) {
    const auto index = row.size() > inode ? host::number_in<int>(row[interface]) : std::nullopt;
    if (!index) continue;
    sockets.push_back({host::number_in(row[inode]).value_or(0),
                       host::number_in<std::uint32_t>(row[user]).value_or(0), *index,
                       host::number_in<std::uint16_t>(row[protocol], 16).value_or(0)});
  }
  return sockets;
}

}  // namespace usbeth::netlink
