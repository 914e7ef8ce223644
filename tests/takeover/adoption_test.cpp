#include "takeover/adoption.hpp"

#include "../host/fixtures.hpp"
#include "netlink/tap.hpp"

namespace usbeth::takeover {
namespace {

using AdoptionTest = testing::InFreshNamespace;

TEST_F(AdoptionTest, APersistentTapIsLeftAsFound) {
  sh(R"(ip tuntap add eth0 mode tap; ip link set eth0 mtu 4000 up
        ip addr add 192.0.2.1/24 dev eth0; ip route add default via 192.0.2.2
        echo 1 > /proc/sys/net/ipv4/conf/eth0/forwarding
        ip tuntap add tap0 mode tap; ip link set tap0 addrgenmode none; ip link set tap0 up
        ip addr add 10.0.0.1/24 dev tap0; ip route add 10.1.0.0/16 via 10.0.0.2)");
  const auto state = netlink::save_network_state(index_of("eth0"));
  sh("ip link del eth0");
  const std::string show = R"(ip addr show tap0; ip route
                              grep -rs . /proc/sys/net/ipv[46]/conf/tap0 | sort)";
  const auto before = sh(show);

  std::optional<netlink::Tap> tap(std::in_place, "tap0", netlink::TapOptions{.carrier = false});
  tap->set_mac(state.base.link.mac);
  tap->change({.txqueuelen = 10});
  const Adoption adoption = adopt("tap0", state);
  EXPECT_THAT(sh("ip route"), ::testing::HasSubstr("default via 192.0.2.2 dev tap0"));
  EXPECT_EQ(tap->link().value().mtu, 4000U);
  tap.reset();

  EXPECT_THAT(undo(adoption), ::testing::IsEmpty());
  EXPECT_EQ(sh(show), before);
}

TEST_F(AdoptionTest, WithNothingToAdoptTheTapStillComesUp) {
  std::optional<netlink::Tap> tap(std::in_place, "tap0");
  const Adoption adoption = adopt("tap0", std::nullopt);
  EXPECT_TRUE(tap->link().value().up);
  tap.reset();
  EXPECT_THAT(undo(adoption), ::testing::IsEmpty());
}

}  // namespace
}  // namespace usbeth::takeover
