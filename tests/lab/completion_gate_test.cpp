#include "lab/completion_gate.hpp"

#include <gtest/gtest.h>

#include <utility>

namespace usbeth::lab {
namespace {

class FullGate : public testing::Test {
 protected:
  void SetUp() override {
    while (admitted_ < 1000 && gate_.admit(1)) ++admitted_;
  }

  void answer(std::string_view command, const std::string& output) {
    ASSERT_EQ(command_, command);
    command_.clear();
    std::exchange(reader_, {})(output);
  }

  void find_controller() {
    answer("info pci",
           "Ethernet controller: PCI device 1af4:1000\r\n BAR0: I/O at 0x1000 [0x101f].\r\n"
           "USB controller: PCI device 1b36:000d\r\n BAR0: 64 bit memory at 0x8000004000 [0x0].");
  }

  static constexpr const char* read_register = "xp/w 0x8000005038";
  unsigned admitted_ = 0;
  std::string command_;
  Monitor::Reader reader_;
  CompletionGate gate_{[this](std::string_view command, Monitor::Reader reader) {
    command_ = command;
    reader_ = std::move(reader);
  }};
};

TEST_F(FullGate, StaysShutUntilTheGuestHasEmptiedTheRing) {
  EXPECT_LT(admitted_, 256);
  gate_.delivered(admitted_);
  find_controller();
  answer(read_register, "0000008000005038: 0x5f856f38\r\n");
  EXPECT_FALSE(gate_.admit(1));
  gate_.delivered(0);
  answer(read_register, "0000008000005038: 0x5f856f30\r\n");
  EXPECT_TRUE(gate_.admit(admitted_));
}

TEST_F(FullGate, CreditsOnlyWhatQemuHadReadBeforeTheQuestion) {
  gate_.delivered(100);
  find_controller();
  gate_.delivered(50);
  answer(read_register, "0000008000005038: 0x5f856f30\r\n");
  EXPECT_TRUE(gate_.admit(100));
  EXPECT_FALSE(gate_.admit(1));
}

}  // namespace
}  // namespace usbeth::lab
