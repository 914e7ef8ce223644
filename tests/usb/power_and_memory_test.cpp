#include "../host/fixtures.hpp"
#include "usb/link_power.hpp"
#include "usb/memory_budget.hpp"

namespace usbeth::usb {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(LinkPower, BothKindsAreFoundAndSwitchedOff) {
  testing::FakeRoot root;
  const std::string usb2 = "/sys/bus/usb/devices/2-1/power/usb2_hardware_lpm";
  const std::string usb3 = "/sys/hub/port1/usb3_lpm_permit";
  root.file(usb2, "enabled");
  root.file(usb3, "u2");
  root.link("/sys/bus/usb/devices/2-1/port", "../../../../hub/port1");
  const auto switches = find_power_switches("2-1", root.files());
  EXPECT_THAT(switch_off(switches, root.files()), ElementsAre());
  EXPECT_EQ(root.files().read(usb2), "0");
  EXPECT_EQ(root.files().read(usb3), "0");
  EXPECT_THAT(switches, ElementsAre(PowerSwitch{usb3, "u2"}, PowerSwitch{usb2, "1"}));
}

TEST(MemoryBudget, CountsTheKernelsShareAndKnowsThatZeroIsNoLimit) {
  testing::FakeRoot root;
  const auto refusal = [&](const char* limit, std::size_t urbs, std::size_t free = SIZE_MAX) {
    root.file("/sys/module/usbcore/parameters/usbfs_memory_mb", limit);
    const auto is_free = [&](std::size_t bytes) { return bytes <= free; };
    return testing::error_of([&] { check_memory_budget({{urbs, 65536}}, is_free, root.files()); });
  };
  EXPECT_THAT(refusal("16", 256), HasSubstr("need 17 MiB and usbfs allows 16"));
  EXPECT_EQ(refusal("16", 250), "(no error)");
  EXPECT_THAT(refusal("16", 16, 1 << 20), HasSubstr("other programs hold too much"));
  EXPECT_EQ(refusal("0", 256), "(no error)");
}

}  // namespace
}  // namespace usbeth::usb
