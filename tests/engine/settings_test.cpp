#include <gtest/gtest.h>

#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

class Settings : public testing::TestWithParam<std::string> {
 protected:
  bool hears(const MacAddress& to, std::size_t length = 60) {
    const Frame frame = packets::raw_frame(length, to);
    harness.simulation.far_end().push(frame);
    return harness.at_tap() == std::vector<Frame>{packets::tap_packet(frame)};
  }
  bool sends(std::size_t length) {
    const Frame frame = packets::raw_frame(length);
    harness.send(packets::tap_packet(frame));
    return harness.on_wire() == std::vector<Frame>{frame};
  }

  Harness harness{{.chip = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(Chips, Settings, testing::Values("r8153", "r8156", "ax88179"),
                         [](const auto& test) { return test.param; });

TEST_P(Settings, FilterFollowsAddressAndPromiscuity) {
  constexpr MacAddress other{2, 9, 9, 9, 9, 9};
  EXPECT_TRUE(hears({0xff, 0xff, 0xff, 0xff, 0xff, 0xff}));
  EXPECT_TRUE(hears({0x33, 0x33, 0xff, 1, 2, 3}));
  EXPECT_FALSE(hears(other));
  harness.engine->configure({.address = Harness::address, .promiscuous = true});
  EXPECT_TRUE(hears(other));
  harness.engine->configure({.address = other});
  EXPECT_TRUE(hears(other));
  EXPECT_FALSE(hears(Harness::address));
}

TEST_P(Settings, JumboFramesFollowTheMtuWithoutALinkFlap) {
  const unsigned mtu = harness.engine->traits().max_mtu;
  EXPECT_FALSE(sends(mtu + 14));
  EXPECT_EQ(harness.engine->counters().queue.too_long, 1U);
  harness.engine->configure({.address = Harness::address, .mtu = mtu});
  EXPECT_TRUE(sends(mtu + 14));
  for (int i = 0; i < 12; ++i) harness.simulation.far_end().push(packets::raw_frame(mtu + 14));
  EXPECT_EQ(harness.at_tap().size(), 12U);
  EXPECT_EQ(harness.link_reports.size(), 1U);
}

TEST_P(Settings, LinkFollowsTheCableAtEachSpeed) {
  for (const unsigned speed : {100U, 10U, 1000U}) {
    harness.simulation.unplug();
    ASSERT_TRUE(harness.simulation.run_until([&] { return !harness.engine->link().up; }, 1s));
    EXPECT_FALSE(sends(60));
    harness.simulation.plug(speed);
    ASSERT_TRUE(harness.simulation.run_until([&] { return harness.engine->link().up; }, 1s));
    EXPECT_EQ(harness.link_reports.back(), (LinkState{true, speed, true}));
    EXPECT_TRUE(sends(1514));
    EXPECT_TRUE(hears(Harness::address, 1514));
  }
  EXPECT_EQ(harness.engine->counters().tx.link_down, 3U);
}

TEST_P(Settings, IdleLinkNeedsNoRecovery) {
  harness.simulation.run_for(60s);
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);
  EXPECT_EQ(harness.link_reports.size(), 1U);
}

TEST_P(Settings, ExitStopsTheReceiver) {
  harness.engine.reset();
  for (int i = 0; i < 60; ++i) harness.simulation.far_end().push(packets::raw_frame(1514));
  harness.simulation.run_for(1s);
  const emu::Counters counters = harness.simulation.device().counters();
  EXPECT_EQ(counters.drops.rx_stopped + counters.drops.rx_no_link, 60U);
  EXPECT_EQ(counters.pause_frames, 0U);
}

TEST(Ax88179, FramesAreExactOnAChipThatLeavesTheFcsOn) {
  Harness harness({.chip = "ax88179", .variants = {"ax88179-fcs"}});
  const Frame frame = packets::raw_frame(98);
  harness.simulation.far_end().push(frame);
  EXPECT_EQ(harness.at_tap(), std::vector<Frame>{packets::tap_packet(frame)});
}

}  // namespace
}  // namespace usbeth::engine
