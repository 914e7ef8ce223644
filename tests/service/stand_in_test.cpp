// What passes between the kernel's interface and a TAP in its place.
#include <gtest/gtest.h>

#include "service/tap_link.hpp"
#include "takeover/carry_back.hpp"

namespace usbeth::service {
namespace {

TEST(LinkModes, EthtoolsWishReplacesTheCommandLinesButForEee) {
  const LinkOptions given{.mbit = 10, .eee = true};
  EXPECT_EQ(with_modes(given, {.advertised = 0x6f, .negotiates = true}), LinkOptions{.eee = true});
  EXPECT_EQ(with_modes(given, {.mbit = 100, .full_duplex = true}), (LinkOptions{100, true, true}));
  EXPECT_EQ(with_modes(given, {.advertised = 0x0a, .negotiates = true}),
            (LinkOptions{.eee = true, .modes = 0x0a}));
  EXPECT_FALSE(with_modes(given, {.advertised = 0x10, .negotiates = true}));
  EXPECT_FALSE(with_modes(given, {.mbit = 1000, .full_duplex = false}));
  EXPECT_FALSE(with_modes(given, {.mbit = 2500, .full_duplex = true}));
}

struct CarryingBack : testing::Test {
  CarryingBack() {
    carry.found.base = {.link = {.name = "eth0", .mtu = 1500, .mac = {2, 1}, .txqueuelen = 50},
                        .addresses = {{.local = {10, 0, 0, 1}}}};
    carry.found.taken_at = 100;
    carry.given = {.name = "eth0", .mac = {2, 2}, .txqueuelen = 1000};
    now.base = {.link = carry.given, .addresses = {{.local = {10, 0, 0, 2}}}};
    now.base.link.mtu = 1400;
    now.stacked = {{.addresses = {{.valid = 30}}}};
    now.hooks = {{.name = "later"}};
    now.taken_at = 500;
  }

  takeover::CarryBack carry;
  netlink::NetworkState now;
};

TEST_F(CarryingBack, WhatTheUserChangedGoesBackAndWhatUsbethSetDoesNot) {
  const netlink::InterfaceState back = carry(now).base;
  EXPECT_EQ(back.link.mtu, 1400U);
  EXPECT_EQ(back.addresses, now.base.addresses);
  EXPECT_EQ(back.link.mac, (MacAddress{2, 1}));
  EXPECT_EQ(back.link.txqueuelen, 50U);
  now.base.link.mac = {2, 3};
  EXPECT_EQ(carry(now).base.link.mac, (MacAddress{2, 3}));
}

TEST_F(CarryingBack, ATapThatLackedSomethingGivesOnlyItsFirewall) {
  carry.whole = false;
  EXPECT_EQ(carry(now).base.link.mtu, 1500U);
  EXPECT_EQ(carry(now).hooks.at(0).name, "later");
}

TEST_F(CarryingBack, UnderNetworkManagerTheAddressesAreTheOriginalsAndNoLeaseChanges) {
  carry.managed = true;
  const netlink::NetworkState back = carry(now);
  EXPECT_EQ(back.base.addresses, carry.found.base.addresses);
  EXPECT_EQ(back.taken_at, 100);
  EXPECT_EQ(back.stacked.at(0).addresses.at(0).valid, 430U);
}

TEST_F(CarryingBack, ARenewedLeaseGoesBackFromATapOfAnotherNameButNothingOfTheTapsOwn) {
  const netlink::Route leased{.metric = 1, .hops = {{"tap0"}}},
      its_own{.metric = 2, .hops = {{"tap0"}}};
  now.base.link.name = "tap0";
  now.base.addresses.push_back({.local = {192, 0, 2, 1}});
  now.stacked[0].link.name = "later";
  now.routes = {leased, its_own, {.hops = {{"later"}}}};
  const netlink::NetworkState own{.base = {.addresses = {now.base.addresses[1]}},
                                  .routes = {its_own}};
  const netlink::NetworkState back = takeover::with_lease_of(now, own, carry.found);
  EXPECT_EQ(back.base.addresses, std::vector{now.base.addresses[0]});
  EXPECT_EQ(back.routes, (std::vector<netlink::Route>{{.metric = 1, .hops = {{"eth0"}}}}));
  EXPECT_EQ(back.taken_at, 500);
  EXPECT_EQ(back.base.link.mtu, 1500U);
  EXPECT_TRUE(back.stacked.empty() && back.hooks.empty());
}

}  // namespace
}  // namespace usbeth::service
