#include "netlink/attachments.hpp"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "netlink/socket_tables.hpp"

namespace usbeth::netlink {
namespace {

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

Strings list_attachments(const std::vector<Link>& links) {
  std::set<std::string> routed;
  for (const char* table : {"ip_mr_vif", "ip6_mr_vif"}) {
    for (const Strings& row : read_proc_table(table)) {
      if (row.size() > 1) routed.insert(row[1]);
    }
  }
  Strings found;
  for (const Link& link : links) {
    if (link.has_xdp) found.push_back("the XDP program on " + link.name);
    if (has_tcx_program(link.index)) found.push_back("the tcx program on " + link.name);
    if (routed.contains(link.name)) found.push_back("the multicast routing on " + link.name);
  }
  return found;
}

Strings list_pppoe_sessions(const std::vector<Link>& links) {
  const auto sessions = read_proc_table("pppoe");
  const auto sockets = list_packet_sockets();
  Strings found;
  for (const Link& link : links) {
    const auto in_kernel = [&](const Strings& row) {
      return row.size() == 3 && row[2] == link.name;
    };
    const auto in_user_space = [&](const PacketSocket& socket) {
      return socket.index == link.index && socket.protocol == ETH_P_PPP_SES;
    };
    if (std::ranges::any_of(sessions, in_kernel) || std::ranges::any_of(sockets, in_user_space))
      found.push_back("the PPPoE session on " + link.name);
  }
  return found;
}

}  // namespace usbeth::netlink
