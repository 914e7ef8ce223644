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

TEST(FirewallRules, ALineCountsIfItAppliesToTheOneNameAndNotToTheOther) {
  for (const char* line : {R"(iifname "eth0" drop)", R"(oif != "eth0" accept)",
                           R"(iifname "eth*" drop)", R"(iifname { "br0", "eth0" } drop)",
                           R"(elements = { "eth0" : jump wan })", "devices = { eth0, eth1 }",
                           "-A INPUT -i eth0 -j DROP", "-A FORWARD -i eth0 -o tap+ -j DROP",
                           R"(elements = { "eth0",)", "-A FORWARD ! -o eth+ -j DROP"}) {
    EXPECT_THAT(lines_that_name(line, "eth0", "tap0"), ::testing::ElementsAre(line));
  }
  for (const char* line :
       {R"(iifname "eth0.5" drop)", R"(iifname { "eth0", "tap0" } drop)", "table inet eth0 {",
        "chain eth0 {", "jump eth0", R"(drop comment "from eth0")", "-A eth0 -i + -j DROP"}) {
    EXPECT_THAT(lines_that_name(line, "eth0", "tap0"), ::testing::IsEmpty()) << line;
  }
}

}  // namespace
}  // namespace usbeth::netlink
