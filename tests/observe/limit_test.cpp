#include "observe/limit.hpp"

#include <gtest/gtest.h>

namespace usbeth::observe {
namespace {

// One second on gigabit and USB 3, with the interrupt on the first of two cores.
class LimitOfAWindow : public ::testing::Test {
 protected:
  static Traffic frames(Count count, Count size) {
    return {.packets = count, .bytes = count * size};
  }
  Limit limit() const { return find_limit(load_of(window, speeds).value()); }

  Window window{
      .seconds = 1,
      .cpus = {{.cpu = 0, .busy_seconds = 0.2, .total_seconds = 1, .controller_interrupts = 9000},
               {.cpu = 1, .busy_seconds = 0.3, .total_seconds = 1, .controller_interrupts = 0}}};
  Speeds speeds{1000, 5000};
};

TEST_F(LimitOfAWindow, ATrickleHasNone) {
  window.rx = frames(20, 1514);
  window.cpus[0].busy_seconds = 1;
  EXPECT_FALSE(load_of(window, speeds));
}

TEST_F(LimitOfAWindow, AStreamFillsTheWireWhateverItsAcknowledgementsAndTheCoresDo) {
  window.rx = frames(81'000, 1514);
  window.tx = frames(81'000, 66);
  window.cpus[0].busy_seconds = 1;
  EXPECT_EQ(limit().words, "the wire is full");
  window.tx = frames(20'000, 1514);  // a starved stream
  EXPECT_EQ(limit().kind, "interrupt-core");
}

TEST_F(LimitOfAWindow, SmallFramesFillTheWireWithTheirGaps) {
  speeds.link_mbit = 100;
  window.rx = frames(148'000, 60);
  EXPECT_EQ(limit().words, "the wire is full, at a link of only 100 Mbit/s");
}

TEST_F(LimitOfAWindow, Usb2IsFullOnlyNearItsCeiling) {
  speeds.usb_mbit = 480;
  window.rx = window.tx = frames(13'000, 1514);
  EXPECT_EQ(limit().kind, "usb2");
  window.tx = {};
  EXPECT_EQ(limit().kind, "elsewhere");
}

TEST_F(LimitOfAWindow, AFullCoreIsNamedWithWhatFillsIt) {
  window.rx = frames(40'000, 1514);
  window.cpus[1].busy_seconds = 0.85;
  window.cpus[1].processes = {{"nginx", 0.7}, {"sshd", 0.1}};
  EXPECT_EQ(limit().words, "CPU1 is nearly full (85%), mostly with nginx");
  window.cpus[0].busy_seconds = 0.97;
  window.cpus[0].softirq_seconds = 0.8;
  EXPECT_EQ(limit().words, "the interrupt's core (CPU0) is full, mostly with softirq");
}

}  // namespace
}  // namespace usbeth::observe
