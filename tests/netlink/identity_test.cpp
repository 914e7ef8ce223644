#include "netlink/identity.hpp"

#include <future>

#include "../host/fixtures.hpp"
#include "netlink/firewall_rules.hpp"

namespace usbeth::netlink {
namespace {

using IdentityTest = testing::InFreshNamespace;

TEST_F(IdentityTest, TwoInterfacesThatWantEachOthersNameBothGetIt) {
  sh("ip tuntap add eth0 mode tap; ip tuntap add eth1 mode tap");
  const int first = index_of("eth0"), second = index_of("eth1");
  const auto rename = [](int index, const std::string& name) {
    Netlink netlink;
    change_name(netlink, index, name);
  };
  auto other = std::async(std::launch::async, rename, second, "eth0");
  rename(first, "eth1");
  other.get();
  EXPECT_EQ(index_of("eth1"), first);
  EXPECT_EQ(index_of("eth0"), second);
}

TEST(FirewallRules, AnIptablesRuleCountsIfItAppliesToTheOneNameAndNotToTheOther) {
  for (const char* line : {"-A INPUT -i eth0 -j DROP", "-A FORWARD -i eth0 -o tap+ -j DROP",
                           "-A FORWARD ! -o eth+ -j DROP"}) {
    EXPECT_THAT(iptables_rules_that_name(line, "eth0", "tap0"), ::testing::ElementsAre(line));
  }
  for (const char* line : {"-A INPUT -i eth0.5 -j DROP", "-A eth0 -i + -j DROP", "-A INPUT -j eth0",
                           R"(-A INPUT -m comment --comment "from eth0" -j DROP)"}) {
    EXPECT_THAT(iptables_rules_that_name(line, "eth0", "tap0"), ::testing::IsEmpty()) << line;
  }
}

}  // namespace
}  // namespace usbeth::netlink
