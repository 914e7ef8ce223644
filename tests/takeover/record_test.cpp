#include "takeover/record.hpp"

#include "../host/fixtures.hpp"
#include "takeover/snapshot.hpp"
#include "usb/memory_budget.hpp"

namespace usbeth::takeover {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Snapshot awkward_snapshot() {
  const netlink::Route route{.table = 0xffffffff, .expires = 7, .hops = {{.interface = "a\"b"}}};
  return {.device = {.info = {.port = "2-1", .serial = "\xff\n\\ \""}, .interfaces = {{1, ""}}},
          .network = netlink::NetworkState{.base = {.link = {.mac = {2, 0, 10, 32, 0, 255},
                                                             .parent_namespace = -1},
                                                    .ipv4_settings = {{"forwarding", "1"}}},
                                           .routes = {route}},
          .link_power = {{"/sys/a b", "u1"}}};
}

TEST(Snapshot, ComesBackFromItsText) {
  const Snapshot saved = awkward_snapshot();
  Snapshot read;
  ASSERT_TRUE(decode(encode(saved), read));
  EXPECT_EQ(read.device.info.serial, saved.device.info.serial);
  EXPECT_EQ(read.link_power, saved.link_power);
  const netlink::NetworkState network = read.network.value();
  EXPECT_EQ(network.routes, saved.network.value().routes);
  EXPECT_EQ(network.base.link.mac, saved.network.value().base.link.mac);
  EXPECT_EQ(network.base.link.parent_namespace, -1);
  EXPECT_EQ(network.base.ipv4_settings.at("forwarding"), "1");
}

TEST(Snapshot, IsRefusedIfCutShortOrChangedAnywhere) {
  const std::string text = encode(awkward_snapshot());
  Snapshot read;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    changed[at] ^= 1;
    EXPECT_FALSE(decode(changed, read)) << at;
    EXPECT_FALSE(decode(text.substr(0, at), read)) << at;
  }
  EXPECT_FALSE(decode(encode(TapSnapshot{}), read));
}

TEST(Record, IsLeftAloneUntilItsOwnerHasGone) {
  const testing::FakeRoot root;
  const std::string folder = root.files().locate("/usbeth/records");
  std::optional<Record> owner(std::in_place, "port-2-1", folder);
  owner->save("first");
  owner->save("second");
  {
    Record other("port-2-1", folder);
    EXPECT_TRUE(other.busy());
    EXPECT_EQ(other.read(), std::nullopt);
    other.save("third");
    other.remove();
  }
  EXPECT_TRUE(Record("port-2-1", folder).busy());
  owner.reset();
  EXPECT_THAT(list_records("port-", folder), ElementsAre("port-2-1"));
  EXPECT_EQ(Record("port-2-1", folder).read(), "second");
}

TEST(LinkPower, BothKindsAreSwitchedOffAndBack) {
  testing::FakeRoot root;
  const std::string usb2 = "/sys/bus/usb/devices/2-1/power/usb2_hardware_lpm";
  const std::string usb3 = "/sys/hub/port1/usb3_lpm_permit";
  root.file(usb2, "enabled");
  root.file(usb3, "u2");
  root.link("/sys/bus/usb/devices/2-1/port", "../../../../hub/port1");
  const auto switches = usb::find_power_switches("2-1", root.files());
  EXPECT_THAT(usb::switch_off(switches, root.files()), ElementsAre());
  EXPECT_EQ(root.files().read(usb2), "0");
  EXPECT_EQ(root.files().read(usb3), "0");
  std::filesystem::remove_all(root.files().locate("/sys/bus"));  // unplugged
  EXPECT_THAT(usb::switch_back(switches, root.files()), ElementsAre());
  EXPECT_EQ(root.files().read(usb3), "u2");
}

TEST(MemoryBudget, CountsTheKernelsShareAndKnowsThatZeroIsNoLimit) {
  testing::FakeRoot root;
  const auto refusal = [&](const char* limit, std::size_t urbs) {
    root.file("/sys/module/usbcore/parameters/usbfs_memory_mb", limit);
    return testing::error_of([&] { usb::check_memory_budget({{urbs, 65536}}, root.files()); });
  };
  EXPECT_THAT(refusal("16", 256), HasSubstr("need 17 MiB and usbfs allows 16"));
  EXPECT_EQ(refusal("16", 250), "(no error)");
  EXPECT_EQ(refusal("0", 256), "(no error)");
}

}  // namespace
}  // namespace usbeth::takeover
