#include "../host/fixtures.hpp"
#include "netlink/fence.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/nft_hooks.hpp"

namespace usbeth::netlink {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Nftables : public testing::InFreshNamespace {
 protected:
  static void load(const std::string& body) {
    sh("for each in eth0 eth1; do ip link show $each >/dev/null 2>&1 || ip tuntap add $each mode "
       "tap; done\n"
       "nft flush ruleset; nft -f - <<'END'\ntable netdev eth0 {\n" +
       body + "\n}\nEND");
  }
  static void load_rule(const std::string& rule) {
    load("chain eth0 {}\nchain c {\n" + rule + "\n}");
  }
};

TEST_F(Nftables, ARuleCountsIfItAppliesToTheOneNameAndNotToTheOther) {
  for (const char* rule :
       {R"(iifname "eth0" drop)", R"(iif != "eth0" accept)", R"(iifname "eth*" drop)",
        R"(iifname vmap { "eth0" : drop })", R"(iifname . ip ttl { "eth0" . 1 } drop)",
        R"(iifname "eth0" oifname "tap0" drop)"}) {
    load_rule(rule);
    EXPECT_THAT(rules_that_name("eth0", "tap0"), ElementsAre(rule));
  }
  for (const char* rule : {R"(iifname "eth0.5" drop)", R"(iifname { "eth0", "tap0" } drop)",
                           "jump eth0", R"(drop comment "eth0")", R"(log prefix "eth0")"}) {
    load_rule(rule);
    EXPECT_THAT(rules_that_name("eth0", "tap0"), IsEmpty()) << rule;
  }
}

TEST_F(Nftables, SoDoANamedSetHoweverLongAndAHook) {
  load("set wan { typeof iifname; elements = { eth0, a, b, c, d, e, f, g }; }");
  EXPECT_THAT(rules_that_name("eth0", "tap0"), ElementsAre(HasSubstr("set wan")));
  load("set both { type ifname; elements = { eth0, a, b, c, d, e, f, g, tap0 }; }");
  EXPECT_THAT(rules_that_name("eth0", "tap0"), IsEmpty());
  load("chain c { type filter hook ingress device eth0 priority 0; }");
  EXPECT_THAT(rules_that_name("eth0", "tap0"), ElementsAre("the nftables chain netdev eth0 c"));
}

TEST_F(Nftables, AnIndexIsToldFromAName) {
  for (const auto& [rule, by_index] : {std::pair{"iif eth0 drop", true},
                                       {"fwd to eth0", true},
                                       {"iifname eth0 drop", false},
                                       {"iif eth1 oifname eth0 drop", false}}) {
    load_rule(rule);
    EXPECT_EQ(firewall_uses_index("eth0"), by_index) << rule;
  }
  load("set s { type iface_index; elements = { eth0 }; }");
  EXPECT_TRUE(firewall_uses_index("eth0"));
}

TEST_F(Nftables, AChainComesBackWholeAndCanBeTakenOffOneInterface) {
  load(R"(chain c { type filter hook ingress devices = { eth0, eth1 } priority -7; policy drop
            comment "device \\ eth0"
            tcp flags & (fin | syn) == fin | syn counter packets 3 bytes 9 drop comment "devices = {"
            ip frag-off & 0x1fff != 0 udp dport { 1, 5-9 } limit rate 9/second accept
          })");
  const std::string before = sh("nft list ruleset");
  NftHook hook = list_nft_hooks().at(0);
  read_rules(hook);
  check_loadable(hook);
  EXPECT_EQ(sh("nft list ruleset"), before);
  unhook(hook, "eth0");
  EXPECT_THAT(list_nft_hooks().at(0).interfaces, ElementsAre("eth1"));
  EXPECT_THAT(sh("nft list ruleset"), HasSubstr("limit rate 9/second"));
  unhook(hook, "eth1");
  EXPECT_THAT(list_nft_hooks(), IsEmpty());
  load_hook(hook, "eth0", "eth0");
  EXPECT_EQ(sh("nft list ruleset"), before);
}

TEST_F(Nftables, AChainThatNftCannotWriteAsJsonIsNotLoadable) {
  load("chain c { type filter hook ingress device eth0 priority 0; ip ttl 1 jump { drop; }; }");
  NftHook hook = list_nft_hooks().at(0);
  read_rules(hook);
  EXPECT_THROW(check_loadable(hook), Error);
}

TEST_F(Nftables, AFenceIsOnlyForAMachineWithRulesAndLeavesNothing) {
  raise_fence(7, {1});
  EXPECT_EQ(sh("nft list ruleset"), "");
  load("");
  raise_fence(7, {1});
  EXPECT_THAT(sh("nft list tables"), HasSubstr("table inet usbeth-fence-7"));
  lower_fence(7);
  EXPECT_EQ(sh("nft list tables"), "table netdev eth0\n");
}

}  // namespace
}  // namespace usbeth::netlink
