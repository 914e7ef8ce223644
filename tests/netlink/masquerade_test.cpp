#include "netlink/masquerade.hpp"

#include "../host/fixtures.hpp"
#include "netlink/tap.hpp"

namespace usbeth::netlink {
namespace {

class Masquerade : public testing::InFreshNamespace {
 protected:
  static std::vector<Attributes> tracked() {
    Netlink netlink;
    std::vector<Attributes> all;
    for (const auto& each : list_masqueraded({find_link(netlink, "eth0").value()})) {
      constexpr std::uint16_t original = 1, reply = 2, mark = 8;
      all.push_back(only(each.attributes, {original, reply, mark}));
    }
    return all;
  }
};

TEST_F(Masquerade, ConnectionsOfEachProtocolAndFamilyComeBackWithTheirPortsAndMarks) {
  const Tap wan("eth0");
  const std::string addresses = R"(ip link set eth0 up; ip addr replace 192.0.2.1/24 dev eth0
      ip addr replace 2001:db8::1/64 dev eth0 nodad)";
  sh(addresses + R"(
      ip link set lo up; ip addr add 10.0.0.1 dev lo; ip addr add fd00::1 dev lo
      ip route replace 192.0.2.2 dev eth0 src 10.0.0.1; ip route add 2001:db8::2 dev eth0 src fd00::1
      nft 'table inet t { chain c { type nat hook postrouting priority 100
                                    ct mark set 7 masquerade random; }
                          chain d { type nat hook output priority -100
                                    udp dport 8 dnat ip to 192.0.2.2:88; }; }'
      for host in 192.0.2.2 2001:db8::2; do
        bash -c "echo >/dev/udp/$host/8"; timeout 0.2 bash -c "echo >/dev/tcp/$host/9" || true
      done)");
  Netlink netlink;
  const auto connections = list_masqueraded({find_link(netlink, "eth0").value()});
  const auto before = tracked();
  ASSERT_EQ(before.size(), 4U);
  sh("ip link set eth0 down");
  enter_again(connections);
  sh(addresses);
  EXPECT_THAT(tracked(), ::testing::UnorderedElementsAreArray(before));
}

}  // namespace
}  // namespace usbeth::netlink
