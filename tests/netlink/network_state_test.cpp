#include "netlink/network_state.hpp"

#include "../host/fixtures.hpp"

namespace usbeth::netlink {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// TAPs that nobody has opened stand for the interfaces, so all of this happens without carrier.
class NetworkStateTest : public testing::InFreshNamespace {
 protected:
  static void add_interfaces() {
    sh(R"(ip tuntap add eth0 mode tap; ip tuntap add wlan0 mode tap
          ip link set eth0 up; ip link set wlan0 up)");
  }

  // Saves eth0, replaces it with a blank interface, and restores that.
  static std::vector<std::string> replace(Role role = Role::original, int seconds_later = 0) {
    auto state = save_network_state(index_of("eth0"));
    state.taken_at -= seconds_later;
    sh("ip link del eth0; ip tuntap add new0 mode tap");
    return apply_network_state(state, index_of("new0"), role);
  }

  static std::string everything() {
    return sh(R"(ip addr show eth0 | sed 's/^[0-9]*://'; ip -4 route show table all
                 ip -6 route show table all | grep -v ^multicast | sort
                 ip neigh show nud permanent | sort; ip neigh show proxy; tc qdisc show dev eth0
                 grep -rs . /proc/sys/net/ipv[46]/conf/eth0 | sort)");
  }
};

TEST_F(NetworkStateTest, ComesBackExactlyOnANewInterface) {
  add_interfaces();
  sh(R"(ip link set eth0 mtu 4000 txqueuelen 77 address 02:00:00:00:00:01 alias uplink allmulticast on
        echo 1 > /proc/sys/net/ipv4/conf/eth0/forwarding
        echo 0 > /proc/sys/net/ipv6/conf/eth0/accept_ra
        echo 1400 > /proc/sys/net/ipv6/conf/eth0/mtu
        tc qdisc add dev eth0 root handle 5: pfifo limit 33
        ip addr add 192.0.2.1/24 brd + dev eth0
        ip addr add 192.0.2.9/24 dev eth0 label eth0:1
        ip addr add 10.1.0.1 peer 10.1.0.2 dev eth0
        ip addr add 10.2.0.1/24 dev eth0 noprefixroute
        ip addr add 10.3.0.1/24 dev eth0 metric 30
        ip addr add 198.51.100.1/24 dev wlan0
        ip addr add 2001:db8::1/64 dev eth0 nodad
        ip addr add 2001:db8::5/64 dev eth0 nodad
        ip addr add 2001:db8:1::1/64 dev wlan0 nodad
        ip route add 10.2.0.0/24 dev eth0 proto kernel src 10.2.0.1 metric 100
        ip route add 203.0.113.1 dev eth0
        ip route add default via 203.0.113.1 proto dhcp src 192.0.2.9 metric 50
        ip route add 10.4.0.0/16 via 192.0.2.2 table 1000 mtu lock 1300 initcwnd 20
        ip route add 10.5.0.0/16 via 172.16.0.1 dev eth0 onlink
        ip route add 10.6.0.0/16 nexthop via 192.0.2.2 weight 3 nexthop via 198.51.100.2
        ip route add 10.7.0.0/16 via inet6 2001:db8::2 dev eth0
        ip route add 10.8.0.0/16 via 198.51.100.2 src 192.0.2.1
        ip route add local 10.9.0.0/16 dev eth0
        ip -6 route add 2001:db8:ff::1 dev eth0
        ip -6 route add default via 2001:db8:ff::1 pref high
        ip -6 route add 2001:db8:2::/48 via 2001:db8::2 src 2001:db8::5 table 7
        ip -6 route add 2001:db8:3::/48 nexthop via 2001:db8:1::2 nexthop via 2001:db8::2 weight 2
        ip neigh add 192.0.2.2 lladdr 02:00:00:00:00:02 dev eth0
        ip neigh add 2001:db8::2 lladdr 02:00:00:00:00:02 dev eth0 router
        ip neigh add proxy 2001:db8::77 dev eth0)");
  const auto before = everything();
  EXPECT_THAT(replace(), IsEmpty());
  EXPECT_EQ(everything(), before);

  EXPECT_THAT(
      apply_network_state(save_network_state(index_of("eth0")), index_of("eth0"), Role::original),
      IsEmpty());
  EXPECT_EQ(everything(), before) << "applying it twice changes nothing";
}

TEST_F(NetworkStateTest, RoutesThatTieKeepTheirOrder) {
  add_interfaces();
  sh(R"(ip addr add 192.0.2.1/24 dev eth0; ip addr add 192.0.2.3/24 dev wlan0
        ip route append default via 192.0.2.2 dev eth0
        ip route append default via 192.0.2.2 dev wlan0
        ip route append 10.0.0.0/8 dev wlan0; ip route append 10.0.0.0/8 dev eth0)");
  const auto before = sh("ip route");
  EXPECT_THAT(replace(), IsEmpty());
  EXPECT_EQ(sh("ip route"), before);
}

TEST_F(NetworkStateTest, AStandInKeepsItsNameAndUsesIpv6AtOnce) {
  add_interfaces();
  sh(R"(ip addr add 2001:db8::1/64 dev eth0; ip addr add 192.0.2.1/24 dev eth0 label eth0:a
        ip link set eth0 address 02:00:00:00:00:01)");
  EXPECT_THAT(replace(Role::tap), IsEmpty());
  const auto shown = sh("ip addr show new0");
  EXPECT_THAT(shown, HasSubstr("2001:db8::1/64 scope global \n"));
  EXPECT_THAT(shown, HasSubstr("new0:a"));
  EXPECT_THAT(shown, Not(HasSubstr("02:00:00:00:00:01")));
}

TEST_F(NetworkStateTest, LifetimesKeepRunning) {
  add_interfaces();
  sh(R"(ip addr add 192.0.2.1/24 dev eth0 valid_lft 1099 preferred_lft 500
        ip addr add 10.0.0.1/24 dev eth0 valid_lft 100 preferred_lft 100
        ip -6 route add 2001:db8:1::/48 dev eth0 expires 1099
        ip -6 route add 2001:db8:2::/48 dev eth0 expires 100
        ip addr add 10.1.0.1/23 dev eth0 valid_lft 100 preferred_lft 100
        ip route add default via 10.1.1.2; ip route add 10.9.0.0/16 via 192.0.2.2)");
  EXPECT_THAT(replace(Role::original, 1000), IsEmpty());
  const auto shown = sh("ip addr show eth0; ip -6 route; ip route");
  EXPECT_THAT(shown, HasSubstr("10.9.0.0/16"));
  EXPECT_THAT(shown, ::testing::ContainsRegex("valid_lft [0-9]{2}sec preferred_lft 0sec"));
  EXPECT_THAT(shown, ::testing::ContainsRegex("2001:db8:1::/48 .* expires [0-9]{2}sec"));
  EXPECT_THAT(shown, Not(HasSubstr("10.0.0.1")));
  EXPECT_THAT(shown, Not(HasSubstr("2001:db8:2::")));
}

TEST_F(NetworkStateTest, ARouteThatHasOutlastedItsAddressComesBack) {
  add_interfaces();
  sh(R"(ip addr add 192.0.2.1/24 dev eth0; ip addr add 10.0.0.1/24 dev eth0
        ip route add default via 10.0.0.2; ip addr del 10.0.0.1/24 dev eth0)");
  EXPECT_THAT(replace(), IsEmpty());
  EXPECT_THAT(sh("ip route"), HasSubstr("default via 10.0.0.2 dev eth0"));
}

TEST_F(NetworkStateTest, ALearntRouteLeavesRoomForTheNextAdvertisement) {
  add_interfaces();
  sh("ip -6 route add default via fe80::1 dev eth0 proto ra expires 1800");
  EXPECT_THAT(replace(), IsEmpty());
  EXPECT_THAT(sh("ip -6 route show default"), HasSubstr("metric 1025"));
}

TEST_F(NetworkStateTest, ABridgePortRejoinsWithItsSettings) {
  add_interfaces();
  sh(R"(ip link add br0 type bridge; ip link set eth0 master br0
        bridge link set dev eth0 cost 7 hairpin on learning off)");
  EXPECT_THAT(replace(), IsEmpty());
  const auto shown = sh("ip -d link show eth0");
  for (const char* part : {"master br0", "cost 7", "hairpin on", "learning off"}) {
    EXPECT_THAT(shown, HasSubstr(part));
  }
}

TEST_F(NetworkStateTest, AnInterfaceThatWasDownStaysDown) {
  sh("ip tuntap add eth0 mode tap; ip addr add 192.0.2.1/24 dev eth0");
  const auto before = everything();
  EXPECT_THAT(replace(), IsEmpty());
  EXPECT_EQ(everything(), before);
}

TEST_F(NetworkStateTest, WhatFailsIsNamedAndTheRestIsDone) {
  add_interfaces();
  sh(R"(ip addr add 192.0.2.1/24 dev eth0; ip addr add 198.51.100.1/24 dev wlan0
        ip route add 10.6.0.0/16 nexthop via 192.0.2.2 nexthop via 198.51.100.2
        ip route add default via 192.0.2.2)");
  const auto state = save_network_state(index_of("eth0"));
  sh("ip link del eth0; ip link set wlan0 down; ip link set wlan0 name eth0; ip tuntap add new0 "
     "mode tap");
  EXPECT_THAT(apply_network_state(state, index_of("new0"), Role::original),
              ElementsAre(HasSubstr("cannot rename new0 to eth0"),
                          HasSubstr("10.6.0.0/16 via 192.0.2.2 via 198.51.100.2: wlan0 is gone")));
  EXPECT_THAT(sh("ip route"), HasSubstr("default via 192.0.2.2 dev new0"));
}

}  // namespace
}  // namespace usbeth::netlink
