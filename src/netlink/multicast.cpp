#include "netlink/multicast.hpp"

#include <linux/sockios.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "netlink/ip.hpp"
#include "netlink/socket_tables.hpp"

namespace usbeth::netlink {
namespace {

std::vector<std::uint8_t> from_hex(std::string_view text) {
  std::vector<std::uint8_t> bytes;
  for (; text.size() >= 2; text.remove_prefix(2)) {
    bytes.push_back(host::number_in<std::uint8_t>(text.substr(0, 2), 16).value_or(0));
  }
  return bytes;
}

void add_unless_kernels(IpGroup group, const std::string& interface, std::vector<IpGroup>& groups) {
  const std::string text = format_ip(group.address);
  if (text.starts_with("ff02::1:ff")) return;  // one for each address
  const bool of_all_hosts = text == "224.0.0.1" || text == "ff01::1" || text == "ff02::1";
  const bool of_routers =
      (text == "ff01::2" || text == "ff02::2" || text == "ff05::2") &&
      host::SystemFiles().read_number("/proc/sys/net/ipv6/conf/" + interface + "/forwarding") > 0U;
  if (of_all_hosts || of_routers) group.users -= std::min(group.users, 1U);
  if (group.users != 0) groups.push_back(std::move(group));
}

unsigned count_in(std::string_view text) { return host::number_in<unsigned>(text).value_or(0); }
int index_in(std::string_view text) { return host::number_in<int>(text).value_or(0); }

}  // namespace

std::vector<LinkGroup> list_link_groups() {
  enum Column : std::size_t { index, name, users, is_static, address };
  std::vector<LinkGroup> groups;
  for (const Strings& row : read_proc_table("dev_mcast")) {
    LinkGroup group;
    if (row.size() <= address || row[address].size() != 2 * group.mac.size()) continue;
    group = {index_in(row[index]), {}, count_in(row[users]), row[is_static] != "0"};
    std::ranges::copy(from_hex(row[address]), group.mac.begin());
    groups.push_back(group);
  }
  return groups;
}

void add_static_group(const std::string& interface, const MacAddress& group) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  std::memcpy(request.ifr_hwaddr.sa_data, group.data(), group.size());
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (io_control(socket.get(), SIOCADDMULTI, &request) != 0) throw_errno("the kernel refuses");
}

std::vector<IpGroup> list_joined_groups() {
  std::vector<IpGroup> groups;
  // Each interface has a line, and its groups follow. Only theirs has a timer, such as
  // "0:00000000".
  int index = 0;
  for (const Strings& row : read_proc_table("igmp")) {
    const auto group = row.size() == 4 && row[2].size() == 10
                           ? host::number_in<std::uint32_t>(row[0], 16)
                           : std::nullopt;
    if (group) {
      add_unless_kernels({index, attribute(0, *group).data, count_in(row[1])}, "", groups);
    } else {
      index = index_in(row[0]);
    }
  }
  for (const Strings& row : read_proc_table("igmp6")) {
    if (row.size() < 4) continue;
    add_unless_kernels({index_in(row[0]), from_hex(row[2]), count_in(row[3])}, row[1], groups);
  }
  return groups;
}

}  // namespace usbeth::netlink
