// Faults of the adapter, in virtual time.
#include <gmock/gmock.h>

#include <filesystem>

#include "harness.hpp"
#include "live_memory.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;
using emu::FaultKind;

class Faults : public testing::TestWithParam<std::string> {
 protected:
  // A few frames each way every 100 ms, until `done`.
  template <typename Condition>
  static bool under_traffic(Harness& harness, Duration limit, Condition done) {
    for (const TimePoint end = harness.simulation.now() + limit; !done();) {
      if (harness.simulation.now() > end) return false;
      for (int i = 0; i < 2; ++i) {
        harness.send(packets::tap_packet(packets::raw_frame(1000)));
        harness.simulation.far_end().push(packets::raw_frame(1000));
      }
      harness.simulation.run_for(100ms);
    }
    return true;
  }
  static void traffic_for(Harness& harness, Duration time) {
    under_traffic(harness, time, [] { return false; });
  }
};

INSTANTIATE_TEST_SUITE_P(Chips, Faults, testing::Values("r8153", "r8156", "ax88179"),
                         [](const auto& test) { return test.param; });

TEST_P(Faults, AHostThatIsOutOfMemoryResetsNothing) {
  Harness harness({.chip = GetParam()});
  harness.source.before_operation = [] { return UsbStatus::no_memory; };
  traffic_for(harness, 20s);
  EXPECT_LT(harness.source.listener_calls, 1000U) << "it spins on transfers that it never collects";
  harness.source.before_operation = nullptr;
  traffic_for(harness, 5s);
  EXPECT_TRUE(harness.carries_traffic());
  ASSERT_FALSE(harness.engine->recoveries().empty());
  for (const Incident& each : harness.engine->recoveries()) {
    EXPECT_LT(each.remedy, Remedy::reset_device) << each.cause;
  }
}

TEST_P(Faults, AnErrorOfTheListenerEndsTheLoopAndResetsNothing) {
  Harness harness({.chip = GetParam()}, {}, Harness::unstarted);
  harness.start();
  harness.on_link = [] { throw Error("the TAP refuses its carrier"); };
  EXPECT_THAT([&] { harness.simulation.run_for(5s); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the TAP refuses")));
  EXPECT_THAT(harness.engine->recoveries(), testing::IsEmpty());
}

TEST_P(Faults, EachIsNoticedInTimeCuredAndCountedOnce) {
  const std::vector<std::pair<FaultKind, const char*>> causes{
      {FaultKind::unplug, "gone"},
      {FaultKind::tx_hang, "taken no frame"},
      {FaultKind::rx_hang, "holds received frames"},
      {FaultKind::stall, "stall"},
      {FaultKind::protocol_error, "protocol"},
      {FaultKind::babble, "more than was asked"},
      {FaultKind::control_timeout, "did not answer"},
      {FaultKind::phy_off, "PHY"}};
  for (const auto& [kind, cause] : causes) {
    SCOPED_TRACE(name_of(kind));
    Harness harness({.chip = GetParam()});
    const auto& recoveries = harness.engine->recoveries();
    harness.hear_neighbour();
    traffic_for(harness, 200ms);
    harness.simulation.inject(kind);
    ASSERT_TRUE(under_traffic(harness, 6500ms, [&] { return !recoveries.empty(); }));
    traffic_for(harness, 5s);
    EXPECT_TRUE(harness.carries_traffic());
    EXPECT_EQ(harness.engine->counters().recoveries, 1U);
    EXPECT_THAT(recoveries.back().cause, testing::HasSubstr(cause));
    EXPECT_TRUE(recoveries.back().took);
  }
}

TEST_P(Faults, LinkFlapsAndMalformedTransfersNeedNoRecovery) {
  Harness harness({.chip = GetParam()});
  harness.simulation.inject(FaultKind::link_flap);
  traffic_for(harness, 3s);
  EXPECT_EQ(harness.link_reports.size(), 3U);
  harness.at_tap();
  harness.simulation.inject(FaultKind::corrupt_rx);
  traffic_for(harness, 1s);
  EXPECT_THAT(harness.at_tap(), testing::Each(packets::tap_packet(packets::raw_frame(1000))));
  EXPECT_EQ(harness.engine->counters().rx.malformed_urbs, 5U);
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);
}

TEST_P(Faults, AnyFaultDuringAnyRecoveryIsSurvived) {
  for (const FaultKind first : {FaultKind::unplug, FaultKind::rx_hang, FaultKind::phy_off}) {
    for (const FaultKind second : emu::all_fault_kinds) {
      SCOPED_TRACE(testing::Message() << name_of(first) << ", then " << name_of(second));
      Harness harness({.chip = GetParam()});
      harness.hear_neighbour();
      harness.simulation.inject(first);
      // The second comes at the recovery's third operation.
      harness.source.before_operation = [&, left = 3]() mutable {
        if (!harness.engine->recoveries().empty() && left-- == 1) harness.simulation.inject(second);
        return UsbStatus::ok;
      };
      traffic_for(harness, 20s);
      harness.source.before_operation = nullptr;
      EXPECT_TRUE(harness.carries_traffic());
    }
  }
}

TEST_P(Faults, EveryFrameIsSentOrDroppedUnderAName) {
  Harness harness({.chip = GetParam()});
  for (const FaultKind kind : emu::all_fault_kinds) {
    harness.simulation.inject(kind);
    traffic_for(harness, 9s);
  }
  traffic_for(harness, 20s);  // for the last, which takes every remedy in turn
  ASSERT_TRUE(harness.carries_traffic());
  const Counters all = harness.engine->counters();
  EXPECT_EQ(all.tx.packets, all.tx.frames + all.tx.link_down + all.tx.usb_error + all.queue.delay +
                                all.queue.overflow);
  EXPECT_EQ(all.rx.frames, all.port.packets + all.port.down + all.port.refused);
}

TEST_P(Faults, OneWayTrafficIsNoHang) {
  Harness harness({.chip = GetParam()});
  for (int i = 0; i < 600; ++i) {
    if (i < 300) harness.send(packets::tap_packet(packets::raw_frame(100)));
    // For somebody else, so that the chip's filter drops it.
    harness.simulation.far_end().push(packets::raw_frame(100, {2, 0, 0, 0, 0, 9}));
    harness.simulation.run_for(100ms);
  }
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);
}

TEST_P(Faults, AThousandUnplugsLeaveMemoryAndDescriptorsFlat) {
  Harness harness({.chip = GetParam()});
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) {
      harness.simulation.inject(FaultKind::unplug);
      harness.simulation.run_for(1s);
      ASSERT_TRUE(harness.simulation.run_until([&] { return harness.engine->link().up; }, 9s));
      harness.simulation.writes().clear();
      harness.link_reports.clear();
    }
    ASSERT_TRUE(harness.carries_traffic());
  };
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  cycle(50);
  const auto descriptors_before = descriptors();
  const std::ptrdiff_t blocks_before = live_allocations();
  cycle(1000);
  EXPECT_EQ(descriptors(), descriptors_before);
  EXPECT_NEAR(static_cast<double>(live_allocations()), static_cast<double>(blocks_before), 8);
  EXPECT_EQ(harness.engine->counters().recoveries, 1050U);
}

TEST_P(Faults, AnErrorThatEndsTheDriverStillStopsTheReceiver) {
  Harness harness({.chip = GetParam()});
  const auto timer = harness.simulation.loop().timer([] { throw Error("fatal"); });
  timer->start(1ms);
  EXPECT_THROW(harness.simulation.loop().run(), Error);
  harness.engine.reset();
  for (int i = 0; i < 60; ++i) harness.simulation.far_end().push(packets::raw_frame(1514));
  harness.simulation.run_for(1s);
  EXPECT_EQ(harness.simulation.device().counters().pause_frames, 0U);
}

// Start, traffic, a change of link, more traffic, and shutdown. Returns the number of operations.
unsigned live_through(const std::string& chip, unsigned failing, bool for_good) {
  unsigned operations = 0;
  const auto fail = [&] {
    ++operations;
    const bool fails = operations == failing || (for_good && operations > failing);
    return fails ? UsbStatus::protocol_error : UsbStatus::ok;
  };
  Harness harness({.chip = chip}, {.rx_urbs = 2, .tx_urbs = 2}, Harness::unstarted);
  harness.source.before_operation = fail;
  try {
    harness.start();
  } catch (const Error& error) {
    EXPECT_TRUE(for_good) << "a start that fails once is tried again";
    EXPECT_THAT(error.what(), testing::HasSubstr("protocol"));
    return operations;
  }
  const bool failed_at_start = operations >= failing;
  harness.simulation.run_for(600ms);
  harness.carries_traffic();
  harness.simulation.plug(100);
  harness.simulation.run_for(1500ms);
  harness.carries_traffic();
  if (operations >= failing) {
    harness.simulation.run_for(4s);
    EXPECT_EQ(harness.carries_traffic(), !for_good);
    EXPECT_TRUE(failed_at_start || !harness.engine->recoveries().empty());
  }
  harness.engine.reset();
  return operations;
}

TEST_P(Faults, AnyOperationMayFailOnceOrForGood) {
  const unsigned total = live_through(GetParam(), UINT_MAX, false);
  ASSERT_GT(total, 60U);
  const std::ptrdiff_t blocks_before = live_allocations();
  for (unsigned n = 1; n <= total && !HasFailure(); ++n) {
    SCOPED_TRACE(n);
    live_through(GetParam(), n, false);
    live_through(GetParam(), n, true);
  }
  EXPECT_NEAR(static_cast<double>(live_allocations()), static_cast<double>(blocks_before), 8);
}

}  // namespace
}  // namespace usbeth::engine
