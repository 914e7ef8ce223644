// The kernel's lists of the sockets in this network namespace.
#pragma once

#include <netinet/in.h>
// The C library's header has to come before the kernel's.
#include <linux/inet_diag.h>

#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/netlink.hpp"

namespace usbeth::netlink {

// The words of each line of a file in /proc/net, its heading included.
std::vector<Strings> read_proc_table(const std::string& name);

// OpenWrt's kernel lacks it.
bool has_inet_diag();
// `states` has a bit for each of TCP's states that is wanted. Without inet_diag the list comes from
// /proc, which tells no socket's interface or mark.
std::vector<Message<inet_diag_msg>> list_ip_sockets(std::uint8_t family, std::uint8_t protocol,
                                                    std::uint32_t states = ~0U);

struct PacketSocket {
  std::uint64_t inode = 0;
  std::uint32_t user = 0;
  int index = 0;  // of its interface; 0 for all, and -1 for one that has gone
  std::uint16_t protocol = 0;
  bool operator==(const PacketSocket&) const = default;
};

std::vector<PacketSocket> list_packet_sockets();

}  // namespace usbeth::netlink
