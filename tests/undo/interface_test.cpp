#include <linux/rtnetlink.h>
#include <net/if.h>

#include "../host/fixtures.hpp"
#include "netlink/tap.hpp"
#include "undo/journal.hpp"

namespace usbeth::undo {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Interfaces : public testing::InFreshNamespace {
 protected:
  // As after the owner's death.
  Report restore() {
    journal.keep();
    Report report;
    Journal::undo_abandoned(report, [](const auto&) { return true; }, root.files());
    return report;
  }

  testing::FakeRoot root;
  Journal journal{port_journal("test"), Journal::Mode::required, root.files()};
};

TEST_F(Interfaces, EachKindOfSettingIsPutBackDownToTheUsersQdisc) {
  sh("ip link add name a type veth peer name b; tc qdisc add dev a root handle 7: pfifo limit 77");
  const auto state = [&] { return sh("tc qdisc show dev a; ethtool -k a; ip address show a"); };
  const std::string before = state();
  change(journal, Offload{"a", "tx-tcp-segmentation", false});
  change(journal, RootQdisc{"a", {{0, {netlink::text_attribute(TCA_KIND, "bfifo")}}}});
  change(journal, LinkFlag{"a", IFF_PROMISC, true});
  change(journal, LinkFlag{"a", IFF_UP, true});
  change(journal, HasAddress{"a", {AF_INET, {192, 0, 2, 1}, 24}, true});
  for (const char* part :
       {"tx-tcp-segmentation: off", "qdisc bfifo", "PROMISC,UP", "192.0.2.1/24"}) {
    EXPECT_THAT(state(), HasSubstr(part));
  }
  EXPECT_THAT(restore().failed, IsEmpty());
  EXPECT_EQ(state(), before);
}

TEST_F(Interfaces, APersistentTapLosesWhatItWasGivenAndKeepsItsOwn) {
  sh(R"(ip tuntap add eth0 mode tap; ip link set eth0 mtu 4000 up
        ip addr add 192.0.2.1/24 dev eth0; ip route add default via 192.0.2.2
        echo 1 > /proc/sys/net/ipv4/conf/eth0/forwarding
        ip tuntap add tap0 mode tap; ip link set tap0 addrgenmode none; ip link set tap0 up
        ip addr add 10.0.0.1/24 dev tap0; ip route add 10.1.0.0/16 via 10.0.0.2)");
  const auto state = netlink::save_network_state(index_of("eth0"));
  sh("ip link del eth0");
  const std::string show =
      R"(ip -d addr show tap0 | sed 's/state [A-Z]*//'; ip route | sed 's/linkdown//'
                              ethtool tap0; ethtool -k tap0 | cut -d' ' -f1,2
                              grep -rs . /proc/sys/net/ipv[46]/conf/tap0 | sort)";
  const auto before = sh(show);

  for (const bool by_owner : {true, false}) {
    remember_tap(journal, "tap0");
    {
      netlink::Tap tap("tap0", {.virtio_header = true, .carrier = false, .backpressure = true});
      tap.set_mac(state.base.link.mac);
      tap.set_offloads({true, true, true, true});
      EXPECT_TRUE(tap.set_modes({.mbit = 1000, .full_duplex = false}) &&
                  tap.change({.txqueuelen = 10}));
      journal.record(ConfiguredTap{tap.index(), state});
      netlink::apply_network_state(state, tap.index(), netlink::Role::tap);
      EXPECT_THAT(sh("ip route"), HasSubstr("default via 192.0.2.2 dev tap0"));
    }
    EXPECT_TRUE(by_owner ? journal.undo() : restore().failed.empty());
    EXPECT_EQ(sh(show), before);
  }
}

TEST_F(Interfaces, ATapThatAnotherProgramHoldsIsLeftToIt) {
  sh("ip tuntap add tap0 mode tap");
  netlink::Tap theirs("tap0");
  remember_tap(journal, "tap0");
  theirs.change({.mtu = 1280});
  EXPECT_TRUE(journal.undo());
  EXPECT_EQ(theirs.link().value().mtu, 1280U);
}

}  // namespace
}  // namespace usbeth::undo
