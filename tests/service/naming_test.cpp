#include "service/naming.hpp"

#include <gtest/gtest.h>

namespace usbeth::service {
namespace {

// Interfaces get their indexes in the order in which they are added.
class Naming : public testing::Test {
 protected:
  void add_link(const std::string& name, const std::string& kind = "") {
    const auto index = static_cast<std::uint8_t>(interfaces.links.size() + 1);
    interfaces.links.push_back(
        {.index = index, .name = name, .mac = {2, 0, 0, 0, 0, index}, .kind = kind});
  }
  void add_adapter(const std::string& port, const std::string& name) {
    add_link(name);
    adapters.push_back({{.info = {.port = port},
                         .interfaces = {{0, "r8152"}},
                         .network_interface = name,
                         .network_index = interfaces.links.back().index}});
  }
  std::string port_of(const std::string& name) const {
    return port_called(name, adapters, interfaces).value_or("none");
  }

  Interfaces interfaces;
  std::vector<usb::Adapter> adapters;
};

TEST_F(Naming, OnlyTheAdapterOfThatNameWillDo) {
  add_adapter("2-1", "eth0");
  EXPECT_EQ(port_of("eth0"), "2-1");
  for (const char* other : {"eth1", "wan", "enx020000000001"}) EXPECT_EQ(port_of(other), "none");
  add_adapter("2-2", "wan");
  EXPECT_EQ(port_of("wan"), "2-2");
}

TEST_F(Naming, AnEarlyTapGetsTheAdapterThatWouldHaveHadItsName) {
  add_adapter("2-3", "eth3");
  add_link("eth1", "tun");
  add_adapter("2-1", "eth0");
  add_adapter("2-4", "wan");
  EXPECT_EQ(port_of("eth1"), "none");
  add_adapter("2-2", "eth2");
  add_adapter("1-1", "eth4");
  EXPECT_EQ(port_of("eth1"), "2-2");
}

TEST_F(Naming, EarlyTapsGetTheirAdaptersInTheOrderOfTheirNames) {
  add_link("eth0", "tun");
  add_link("eth1", "tun");
  add_adapter("2-1", "eth2");
  interfaces.waiting = {"eth0"};
  EXPECT_EQ(port_of("eth0") + port_of("eth1"), "2-1none");
  interfaces.waiting.clear();
  EXPECT_EQ(port_of("eth1"), "2-1");
}

TEST_F(Naming, UdevsNameStandsForTheMacAddress) {
  add_link("enx020000000003", "tun");
  add_adapter("2-1", "eth0");
  EXPECT_EQ(port_of("enx020000000003"), "none");
  add_adapter("2-2", "eth1");
  EXPECT_EQ(port_of("enx020000000003"), "2-2");
}

TEST_F(Naming, AnAdapterWithoutADriverWouldGetTheFirstFreeName) {
  adapters.push_back({{.info = {.port = "2-1"}, .interfaces = {{0, ""}}}});
  EXPECT_EQ(port_of("eth1") + port_of("wan"), "nonenone");
  add_link("eth0");
  EXPECT_EQ(port_of("eth1"), "2-1");
  adapters[0].device.interfaces[0].driver = "usbfs";
  EXPECT_EQ(port_of("eth1"), "none");
}

}  // namespace
}  // namespace usbeth::service
