#include "rig/setup.hpp"
#include "../host/boards.hpp"

namespace usbeth::rig {
namespace {

using ::testing::ElementsAre;

using testing::FakePi;

TEST_F(FakePi, TheSetUpNamesTheBoardTheChipAndItsNeighbours) {
  root_.file("/sys/firmware/devicetree/base/model", std::string("Raspberry Pi 4\0", 15));
  testing::add_adapter(root_, "0000:01:00.0", "1-1", "eth2");
  testing::add_controller(root_, "other", "dwc2", 3);
  testing::add_adapter(root_, "other", "3-1", "eth3");
  result::Result result;
  describe_machine(result, files_);
  EXPECT_EQ(result.machine.model, "Raspberry Pi 4");
  EXPECT_EQ(result.machine.cores.at(3).max_mhz, 1500);
  EXPECT_FALSE(result.emulated);

  const auto adapter = describe_adapter("eth1", files_);
  EXPECT_EQ(adapter.chip, "RTL8153");
  EXPECT_EQ(adapter.usb_mbit, 5000);
  EXPECT_THAT(adapter.controller_irqs, ElementsAre(46));
  EXPECT_THAT(adapter.other_devices, ElementsAre("1-1 0bda:8153 LAN"));
  EXPECT_THROW(describe_adapter("../net", files_), Error);
}

TEST_F(FakePi, TheLabsGuestIsKnownByItsCommandLine) {
  result::Result result;
  root_.file("/proc/cmdline", "quiet usbeth.lab=time");
  describe_machine(result, files_);
  EXPECT_TRUE(result.emulated && !result.instructions_counted);
  root_.file("/proc/cmdline", "quiet usbeth.lab=instructions");
  describe_machine(result, files_);
  EXPECT_TRUE(result.instructions_counted);
}

}  // namespace
}  // namespace usbeth::rig
