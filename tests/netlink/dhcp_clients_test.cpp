#include "netlink/dhcp_clients.hpp"

#include <gtest/gtest.h>

#include "host/argv.hpp"

namespace usbeth::netlink {
namespace {

using enum DhcpClient::Kind;

TEST(DhcpClients, AreToldByTheCommandLinesThatSystemsGiveThem) {
  const std::vector<std::pair<const char*, std::optional<DhcpClient::Kind>>> cases{
      {"/sbin/dhclient -4 -v -i -pf /run/dhclient.eth0.pid -lf /var/lib/a.leases -I eth0",
       dhclient},
      {"dhclient", dhclient},
      {"dhclient -4 eth0.5", {}},
      {"dhclient wlan0", {}},
      {"udhcpc -p /var/run/udhcpc-eth0.pid -s /lib/netifd/dhcp.script -f -t 0 -i eth0", udhcpc},
      {"/bin/busybox udhcpc -nqfieth0", udhcpc},
      {"udhcpc --interface=eth0", udhcpc},
      {"udhcpc", udhcpc},
      {"udhcpc -i wlan0", {}},
      {"busybox arping -I eth0", {}},
      {"busybox", {}},
      {"/usr/sbin/dhcpcd -w -q", dhcpcd_manager},
      {"dhcpcd: [manager] [ip4] [ip6]", dhcpcd_manager},
      {"dhcpcd: [privileged proxy]", dhcpcd_manager},
      {"dhcpcd: eth0 [ip4]", dhcpcd},
      {"dhcpcd: wlan0 [ip4]", {}},
      {"dhcpcd: [BPF ARP] eth0 192.0.2.7", {}},
      {"/usr/sbin/connmand -n", unsupported},
  };
  for (const auto& [line, kind] : cases) {
    EXPECT_EQ(client_for("eth0", host::split_words(line), {"lo", "eth0", "eth0.5", "wlan0"}), kind)
        << line;
  }
}

}  // namespace
}  // namespace usbeth::netlink
