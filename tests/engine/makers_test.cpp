// What the makers' own drivers, and reports of real adapters, say that usbeth must do.
#include <gmock/gmock.h>

#include <algorithm>

#include "drivers/families.hpp"
#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;
using emu::FaultKind;

emu::Options adapter_of(const std::string& silicon, const std::string& behaviour = "") {
  emu::Options adapter{.chip = silicon.starts_with("ax") ? "ax88179" : "r8153",
                       .variants = {silicon}};
  if (silicon.starts_with("rtl8156")) adapter.chip = "r8156";
  if (!behaviour.empty()) adapter.variants.push_back(behaviour);
  return adapter;
}

void receive_a_stream(Harness& harness) {
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 50; ++i) harness.simulation.far_end().push(packets::raw_frame(1514));
    harness.simulation.run_for(615us);
  }
  EXPECT_EQ(harness.at_tap().size(), 1500U);
}

auto writes_to(Harness& harness, std::string_view space, unsigned address) {
  return std::ranges::count_if(harness.simulation.writes(), [&](const emu::RegisterWrite& write) {
    return write.space == space && write.address == address;
  });
}

class AnyChip : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Chips, AnyChip,
                         testing::Values("rtl8153a", "rtl8156", "ax88179", "ax88179a"),
                         [](const auto& test) { return test.param; });

TEST_P(AnyChip, OverflowingLinkReportsAreOnlyCounted) {
  Harness harness(adapter_of(GetParam()));
  harness.simulation.inject(FaultKind::report_overflow);
  harness.simulation.run_for(3s);
  EXPECT_TRUE(harness.carries_traffic());
  EXPECT_GE(harness.engine->counters().report_overflows, 4U);
  harness.simulation.unplug();
  harness.simulation.run_for(2s);
  EXPECT_FALSE(harness.engine->link().up) << "the poll does without the reports";
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);
}

TEST_P(AnyChip, SlowAnswersAreAwaitedWhileFramesMove) {
  Harness harness(adapter_of(GetParam()));
  harness.simulation.inject(FaultKind::control_slow);
  std::uint64_t reads = 0;
  harness.source.before_register_read = [&] {
    EXPECT_EQ(harness.engine->counters().tx.frames, reads++);
    harness.send(packets::tap_packet(packets::raw_frame(100)));
  };
  const TimePoint began = harness.simulation.now();
  harness.simulation.run_until([&] { return reads >= 2; }, 9s);
  harness.source.before_register_read = nullptr;
  EXPECT_GE(harness.simulation.now() - began, 4s);
  harness.simulation.run_for(12s);
  EXPECT_TRUE(harness.carries_traffic());
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);
}

TEST_P(AnyChip, OneThatDoesNotAnswerHoldsUpAnExitForASecond) {
  Harness harness(adapter_of(GetParam()));
  harness.simulation.inject(FaultKind::control_timeout);
  const TimePoint began = harness.simulation.now();
  exit_requested = true;
  harness.engine.reset();
  exit_requested = false;
  EXPECT_LT(harness.simulation.now() - began, 2s);
}

TEST_P(AnyChip, TheFirstRequestsMayFail) {
  Harness harness(adapter_of(GetParam(), "deaf-at-first"));
  EXPECT_TRUE(harness.carries_traffic());
}

TEST(Realtek, TheVersionIsAskedForThreeTimes) {
  emu::Simulation simulation(adapter_of("rtl8153a", "deaf-at-first"));
  EXPECT_EQ(drivers::find_family("r8153").identify(*simulation.open(simulation.loop())).version,
            "0x5c30");
}

TEST(Realtek, LaterChipsGetTheirTimerOnceAndItCounts) {
  for (const char* silicon : {"rtl8153b", "rtl8153c", "rtl8156", "rtl8156a"}) {
    SCOPED_TRACE(silicon);
    Harness harness(adapter_of(silicon));
    receive_a_stream(harness);
    const RxCounters rx = harness.engine->counters().rx;
    EXPECT_GE(rx.frames, 8 * rx.urbs);
    EXPECT_EQ(writes_to(harness, "usb", 0xd432), 1);
  }
}

TEST(Realtek, ATransferPast16KibHoldsAtMost16Records) {
  // Returns the records in the fullest URB, more or less. The emulator reports one too long.
  const auto records_per_urb = [](std::size_t length) {
    Harness harness(adapter_of("rtl8153a"));
    std::vector packets(600, packets::tap_packet(packets::raw_frame(length)));
    harness.engine->send(packets);
    EXPECT_EQ(harness.on_wire().size(), 600U);
    const TxCounters tx = harness.engine->counters().tx;
    return static_cast<double>(tx.records) / static_cast<double>(tx.urbs);
  };
  EXPECT_NEAR(records_per_urb(1514), 16, 0.5);
  EXPECT_NEAR(records_per_urb(500), 32, 1);
}

TEST(Realtek, LongTransmitUrbsDrawNoWarning) {
  emu::Simulation simulation(adapter_of("rtl8153a"));
  const auto transport = simulation.open(simulation.loop());
  const auto warnings_for = [&](const ChipOptions& options) {
    log::set_level(log::Level::warning);
    testing::internal::CaptureStderr();
    drivers::find_family("r8153").make(*transport, options);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(warnings_for({.tx_urb_size = 65536}), "");
  EXPECT_THAT(warnings_for({.rx_urb_size = 65536}), testing::HasSubstr("more than is proven"));
}

TEST(Ax88179, ATransferHoldsNoMoreThanAsixPacks) {
  Harness harness(adapter_of("ax88179"));
  std::size_t longest = 0;
  harness.source.after_transfer = [&](const Transfer& transfer) {
    longest = std::max(longest, transfer.actual);
  };
  std::vector packets(200, packets::tap_packet(packets::raw_frame(1514)));
  harness.engine->send(packets);
  EXPECT_EQ(harness.on_wire().size(), 200U);
  EXPECT_THAT(longest, testing::AllOf(testing::Gt(15000U), testing::Le(16384U)));
}

TEST(Ax88179a, KeepsAMarginShouldItsQueueCountInTwoKib) {
  for (const unsigned mtu : {1500U, 9000U}) {
    Harness harness(adapter_of("ax88179a", "ax88179-2k-queue"), {.chip = {.rx_timer = 5ms}});
    harness.engine->configure({.address = Harness::address, .mtu = mtu});
    receive_a_stream(harness);
  }
}

TEST(Asix, AStreamChangesOnlyTheTimerOfTheQueue) {
  for (const char* silicon : {"ax88179", "ax88179a"}) {
    Harness harness(adapter_of(silicon));
    harness.simulation.writes().clear();
    receive_a_stream(harness);
    EXPECT_EQ(writes_to(harness, "mac", 0x2e), 0) << silicon;
    EXPECT_GE(writes_to(harness, "mac", 0x2f), 1) << silicon;
  }
}

TEST(Ax88179a, StartsAsAsixStartsIt) {
  Harness harness(adapter_of("ax88179a"));
  EXPECT_TRUE(harness.carries_traffic());
  EXPECT_EQ(writes_to(harness, "request", 0x32), 1);
  EXPECT_EQ(writes_to(harness, "mac", 0x24), 1);
  const auto& writes = harness.simulation.writes();
  EXPECT_EQ(std::ranges::find(writes, 0xcc, &emu::RegisterWrite::address)->value, 1U);
}

class OddFreeCount : public testing::Test {
 protected:
  // A frame comes every 5 s. Returns how many questions the far end was asked.
  static unsigned idle_for_five_minutes(Harness& harness, bool answers) {
    unsigned questions = 0;
    for (int tenths = 0; tenths < 3000; ++tenths) {
      if (tenths % 50 == 0) harness.simulation.far_end().push(packets::raw_frame(60));
      harness.simulation.run_for(100ms);
      for (const Frame& frame : harness.simulation.far_end().take()) {
        EXPECT_EQ(frame, packets::from_hex("020000000001 020000000002 0806 0001 0800 06 04 0001"
                                           "020000000002 00000000 000000000000 c6120002"
                                           "000000000000000000000000000000000000"));
        ++questions;
        if (answers) harness.hear_neighbour();
      }
    }
    EXPECT_EQ(harness.link_reports.size(), 1U) << "carrier was dropped";
    EXPECT_EQ(harness.engine->counters().recoveries, 0U);
    return questions;
  }
};

TEST_F(OddFreeCount, MeansNothingAboveAsixsThreshold) {
  Harness harness(adapter_of("ax88179a", "ax88179-odd-free-count"));
  harness.hear_neighbour();
  EXPECT_EQ(idle_for_five_minutes(harness, false), 0U);
  EXPECT_EQ(harness.engine->counters().receiver_restarts, 0U);
}

TEST_F(OddFreeCount, IsRefutedByANeighbourWhoIsAskedEverMoreRarely) {
  Harness harness(adapter_of("ax88179", "ax88179-odd-free-count"));
  harness.hear_neighbour();
  EXPECT_THAT(idle_for_five_minutes(harness, true),
              testing::AllOf(testing::Gt(0U), testing::Lt(4U)));
  EXPECT_EQ(harness.engine->counters().receiver_restarts, 0U);
}

TEST_F(OddFreeCount, AloneNeverDropsCarrierAndTheBackOffIsKept) {
  Harness harness(adapter_of("ax88179", "ax88179-odd-free-count"));
  EXPECT_EQ(idle_for_five_minutes(harness, false), 0U);
  EXPECT_EQ(harness.engine->counters().receiver_restarts, 1U);
}

TEST(Ax88179, AHangWithNobodyToAskIsCuredWithCarrierKept) {
  Harness harness(adapter_of("ax88179"));
  // The second is noticed as soon as the first, because the back-off has faded.
  for (std::uint64_t hangs = 1; hangs <= 2; ++hangs) {
    harness.simulation.inject(FaultKind::rx_hang);
    EXPECT_FALSE(harness.carries_traffic());
    harness.simulation.run_for(4s);
    EXPECT_TRUE(harness.carries_traffic());
    EXPECT_EQ(harness.engine->counters().receiver_restarts, hangs);
    harness.simulation.run_for(601s);
  }
  EXPECT_EQ(harness.link_reports.size(), 1U);
}

}  // namespace
}  // namespace usbeth::engine
