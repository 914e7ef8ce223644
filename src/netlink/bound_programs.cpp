#include "netlink/bound_programs.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
// The C library's headers have to come before the kernel's.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

struct BoundSocket {
  std::uint64_t inode = 0;
  std::uint64_t user = 0;
  unsigned protocol = 0;  // of a packet socket
};

// The words of each line of a table in /proc/net.
std::vector<Strings> rows_of(const std::string& name) {
  const std::string text = host::SystemFiles().read("/proc/thread-self/net/" + name).value_or("");
  std::vector<Strings> rows;
  for (const auto line : host::lines_of(text)) {
    const auto words = host::words_of(line);
    rows.emplace_back(words.begin(), words.end());
  }
  return rows;
}

std::vector<BoundSocket> packet_sockets_on(int index) {
  enum Column : std::size_t { protocol = 3, interface = 4, user = 7, inode = 8 };
  std::vector<BoundSocket> sockets;
  for (const Strings& row : rows_of("packet")) {
    if (row.size() <= inode || host::number_in<int>(row[interface]) != index) continue;
    sockets.push_back({host::number_in(row[inode]).value_or(0),
                       host::number_in(row[user]).value_or(0),
                       host::number_in<unsigned>(row[protocol], 16).value_or(0)});
  }
  return sockets;
}

void add_ip_sockets_on(int index, std::vector<BoundSocket>& sockets) {
  Netlink netlink(Netlink::open_socket(NETLINK_SOCK_DIAG));
  for (const std::uint8_t family : {std::uint8_t{AF_INET}, std::uint8_t{AF_INET6}}) {
    for (const std::uint8_t protocol : {std::uint8_t{IPPROTO_TCP}, std::uint8_t{IPPROTO_UDP}}) {
      const Message<inet_diag_req_v2> request{
          {.sdiag_family = family, .sdiag_protocol = protocol, .idiag_states = ~0U}};
      for (const auto& [socket, attributes] :
           netlink.dump<inet_diag_msg>(SOCK_DIAG_BY_FAMILY, request)) {
        if (std::cmp_not_equal(socket.id.idiag_if, index) || socket.idiag_inode == 0) continue;
        sockets.push_back({socket.idiag_inode, socket.idiag_uid});
      }
    }
  }
}

// From Linux 6.6, and so newer than Debian 12's headers. They do not show in `tc`.
bool has_tcx_program(int index) {
  constexpr std::uint32_t tcx_ingress = 46, tcx_egress = 47;
  return std::ranges::any_of(std::array{tcx_ingress, tcx_egress}, [&](std::uint32_t side) {
    bpf_attr query;
    std::memset(&query, 0, sizeof query);
    query.query.target_fd = static_cast<std::uint32_t>(index);
    query.query.attach_type = side;
    return ::syscall(SYS_bpf, BPF_PROG_QUERY, &query, sizeof query) == 0 &&
           query.query.prog_cnt != 0;
  });
}

}  // namespace

bool has_pppoe_session(const Link& link) {
  const auto is_on_it = [&](const Strings& row) { return row.size() == 3 && row[2] == link.name; };
  return std::ranges::any_of(rows_of("pppoe"), is_on_it) ||
         std::ranges::count(packet_sockets_on(link.index), unsigned{ETH_P_PPP_SES},
                            &BoundSocket::protocol) != 0;
}

Strings list_attachments(const Link& link) {
  Strings found;
  if (link.has_xdp) found.push_back("the XDP program on " + link.name);
  if (has_tcx_program(link.index)) found.push_back("the tcx program on " + link.name);
  return found;
}

Strings list_bound_programs(const Link& link, bool index_changes) {
  std::vector<BoundSocket> sockets = packet_sockets_on(link.index);
  try {
    if (index_changes) add_ip_sockets_on(link.index, sockets);
  } catch (const NetlinkError& error) {
    log::debug(fmt::format("cannot list the sockets: {}", error.what()));
  }
  std::map<std::string, std::uint64_t> unowned;  // by their names in /proc
  for (const auto& each : sockets) unowned[fmt::format("socket:[{}]", each.inode)] = each.user;

  const host::SystemFiles files;
  std::set<std::string> programs;
  for (const auto& process : sockets.empty() ? Strings{} : files.list("/proc")) {
    if (!host::number_in(process)) continue;
    const std::string folder = fmt::format("/proc/{}/", process);
    for (const auto& fd : files.list(folder + "fd")) {
      if (unowned.erase(files.link_name(fmt::format("{}fd/{}", folder, fd))) == 0) continue;
      const std::string name = files.read(folder + "comm").value_or("");
      // These two set a new interface up afresh.
      if (name == "NetworkManager" || name == "systemd-network") continue;
      programs.insert(fmt::format("{} (process {})", printable(name), process));
    }
  }
  for (const auto& [socket, user] : unowned) {
    programs.insert(fmt::format("a program of user {} (`ss -p0` names it)", user));
  }
  if (files.read_number("/proc/sys/net/ipv4/conf/" + link.name + "/mc_forwarding") > 0U) {
    programs.insert("the multicast routing daemon");
  }
  return {programs.begin(), programs.end()};
}

}  // namespace usbeth::netlink
