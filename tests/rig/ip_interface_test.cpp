#include "rig/ip_interface.hpp"

#include <gmock/gmock.h>

#include "rig/path.hpp"

namespace usbeth::rig {
namespace {

// The adapter has index 1.
class IpInterfaces : public testing::Test {
 protected:
  void add(netlink::Link link, const std::string& address = "") {
    if (!address.empty()) topology.addresses[link.index].push_back(read_address(address));
    topology.links.push_back(std::move(link));
  }

  std::string toward(const std::string& server, bool address_given = false) const {
    return choose_ip_interface(topology.ip_interfaces_on(1), server, address_given);
  }

  Topology topology;
};

TEST_F(IpInterfaces, AnOpenVswitchPortSendsThroughTheInternalPortOfTheServersSubnet) {
  add({.index = 1, .name = "eth0", .master = 2}, "10.2.0.9/24");
  add({.index = 2, .name = "ovs-system", .kind = "openvswitch"});
  add({.index = 3, .name = "br0", .kind = "openvswitch"}, "10.1.0.1/24");
  add({.index = 4, .name = "br1", .kind = "openvswitch"}, "10.2.0.1/24");
  EXPECT_EQ(toward("10.2.0.2"), "br1");
  EXPECT_EQ(toward("10.2.0.2", true), "br1");
}

TEST_F(IpInterfaces, AnAdapterOutsideOpenVswitchIgnoresItsBridges) {
  add({.index = 1, .name = "eth0"});
  add({.index = 2, .name = "ovs-system", .kind = "openvswitch"});
  add({.index = 3, .name = "br0", .kind = "openvswitch"}, "10.1.0.1/24");
  add({.index = 4, .name = "eth1", .master = 2});
  EXPECT_EQ(toward("10.1.0.2"), "eth0");
}

TEST_F(IpInterfaces, AStackIsFollowedToTheAddressButAGivenOneGoesToTheLowest) {
  add({.index = 1, .name = "eth0", .master = 2});
  add({.index = 2, .name = "team0", .kind = "team"});
  add({.index = 3, .name = "v5", .master = 4, .parent = 2, .kind = "vlan"});
  add({.index = 4, .name = "br5", .master = 5, .kind = "bridge"}, "10.5.0.1/24");
  add({.index = 5, .name = "red", .kind = "vrf"}, "10.5.0.2/32");
  EXPECT_EQ(toward("10.5.0.2"), "br5");
  EXPECT_EQ(toward("10.5.0.2", true), "team0");
}

TEST_F(IpInterfaces, TheLongestPrefixOfAnAddressOrARouteDecides) {
  add({.index = 1, .name = "eth0"}, "10.0.0.1/24");
  add({.index = 2, .name = "v5", .parent = 1, .kind = "vlan"}, "10.0.1.1/25");
  add({.index = 3, .name = "v6", .parent = 1, .kind = "vlan"}, "2001:db8::1/64");
  EXPECT_EQ(toward("10.0.1.127"), "v5");
  EXPECT_EQ(toward("10.0.1.128"), "eth0");
  EXPECT_EQ(toward("2001:db8::2"), "v6");
  topology.routed["v5"].push_back({{0, 0, 0, 0}, 0});
  EXPECT_EQ(toward("192.0.2.1"), "v5");
  EXPECT_EQ(toward("10.0.0.2"), "eth0");
}

}  // namespace
}  // namespace usbeth::rig
