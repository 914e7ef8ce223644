// What holds for every chip.
#include <gmock/gmock.h>

#include "bench.hpp"

namespace usbeth::emu::test {
namespace {

class EachChip : public testing::TestWithParam<std::string> {
 protected:
  static Options with(Options options = {}) {
    options.chip = GetParam();
    return options;
  }

  static Frames burst(std::size_t count, std::size_t size = 1514) {
    Frames frames;
    for (std::size_t i = 0; i < count; ++i) frames.push_back(plain_frame(size, host_mac, i));
    return frames;
  }

  static Frames received(Bench& bench, const Frames& sent) {
    Frames frames;
    for (const Frame& transfer : bench.receive(sent)) {
      for (const Frame& frame : bench.frames_in(transfer)) frames.push_back(frame);
    }
    return frames;
  }
};

INSTANTIATE_TEST_SUITE_P(, EachChip, testing::Values("ax88179", "r8153"),
                         [](const auto& test) { return test.param; });

TEST_P(EachChip, FramesOfEveryLengthCrossUnchanged) {
  Running bench(with());
  for (std::size_t size = 60; size <= 1518; ++size) {
    const Frame frame = plain_frame(size, host_mac, size);
    ASSERT_EQ(received(bench, {frame}), Frames{frame});
    ASSERT_EQ(bench.transmit(bench.record(frame)), Frames{frame});
  }
  EXPECT_EQ(bench.kinds(), Kinds{});
  EXPECT_EQ(bench.counters().rx_frames, 1459U);
  EXPECT_EQ(bench.counters().tx_frames, 1459U);
  EXPECT_EQ(bench.counters().bulk_out.urbs, 1459U);
}

TEST_P(EachChip, ShortFramesArePadded) {
  Running bench(with());
  const Frames padded{join({plain_frame(42), Frame(18)})};
  EXPECT_EQ(bench.transmit(bench.record(plain_frame(42))), padded);
  EXPECT_EQ(received(bench, {plain_frame(42)}), padded);
}

TEST_P(EachChip, EachEssentialStepIsMissedByName) {
  const std::size_t count = Bench(with()).steps().size();
  for (std::size_t skipped = 0; skipped < count; ++skipped) {
    Bench bench(with());
    const std::string name = bench.steps()[skipped].named;
    SCOPED_TRACE(name);
    bench.bring_up(skipped);
    const bool sends = !bench.transmit(bench.record(plain_frame(60))).empty();
    EXPECT_EQ(sends, name.find("filter") != std::string::npos || name.starts_with("open"));
    EXPECT_EQ(bench.kinds().size(), sends ? 0U : 1U);

    bench.queue_in();
    for (int i = 0; i < 4; ++i) {
      bench.far_end.push(plain_frame(60));
      bench.run_for(1s);
    }
    EXPECT_EQ(bench.counters().rx_frames, 0U);
    ASSERT_FALSE(bench.device.violations().empty());
    for (const Violation& violation : bench.device.violations()) {
      EXPECT_EQ(violation.kind, ViolationKind::missing_step);
      EXPECT_THAT(violation.message, testing::HasSubstr(name));
    }
  }
}

TEST_P(EachChip, StoppingTheChipForAMomentIsNoViolation) {
  Running bench(with());
  bench.is_asix ? bench.mac(0x0b, hex("0000")) : bench.pla(0xe813, 1, 0x10);
  EXPECT_EQ(received(bench, burst(1)), Frames{});
  EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))), Frames{});
  EXPECT_EQ(bench.counters().drops.rx_stopped, 1U);
  EXPECT_EQ(bench.counters().drops.tx_stopped, 1U);
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.run_for(2s);
  bench.transmit(bench.record(plain_frame(60)));
  EXPECT_EQ(bench.kinds(), Kinds{"missing-step"});
}

TEST_P(EachChip, NegotiatesTheBestCommonMode) {
  for (const unsigned speed : {10U, 100U, 1000U}) {
    Running bench(with({.link_speed = speed}));
    EXPECT_EQ(bench.device.link_speed(), speed);
    EXPECT_EQ(received(bench, burst(1)), burst(1));
  }
  Running bench(with());
  bench.mii(9, 0);
  EXPECT_EQ(bench.device.link_speed(), 1000U);
  bench.mii(0, 0x1200);
  EXPECT_EQ(bench.device.link_speed(), 0U);
  bench.run_for(150ms);
  EXPECT_EQ(bench.device.link_speed(), 100U);
  EXPECT_EQ(bench.mii(1), 0x7969) << "the link bit latches low";
  EXPECT_EQ(bench.mii(1), 0x796d);
  bench.mii(0, 0x0100);
  bench.run_for(150ms);
  EXPECT_EQ(bench.device.link_speed(), 10U);
}

TEST_P(EachChip, TheInterruptEndpointRepeatsTheLinkStateEachInterval) {
  Running bench(with());
  for (std::uint64_t id = 0; id < 3; ++id) bench.device.submit_in(id, bench.interrupt, 8);
  const Duration interval = bench.is_asix ? 128ms : 16ms;
  bench.run_for(interval);
  bench.device.plug(bench.now, 0);
  bench.run_for(interval);
  ASSERT_EQ(bench.finished.size(), 3U);
  EXPECT_EQ(bench.finished[1].time - bench.finished[0].time, interval);
  EXPECT_EQ(bench.finished[1].data, hex(bench.is_asix ? "a1 00 09 00 6d79 e1cd" : "0400"));
  EXPECT_EQ(bench.finished[2].data, hex(bench.is_asix ? "a1 00 08 00 4979 0000" : "0000"));
}

TEST_P(EachChip, NothingCrossesWithoutACable) {
  Running bench(with());
  bench.device.plug(bench.now, 0);
  EXPECT_EQ(received(bench, burst(1)), Frames{});
  EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))), Frames{});
  EXPECT_EQ(bench.counters().drops.rx_no_link, 1U);
  EXPECT_EQ(bench.counters().drops.tx_no_link, 1U);
  EXPECT_EQ(bench.device.next_deadline(), std::nullopt);
  EXPECT_EQ(bench.kinds(), Kinds{});
}

// Full frames come every 12.3 us, and the timers are 63 and 85 us.
TEST_P(EachChip, TheTimerRunsFromTheFirstFrame) {
  Running bench(with());
  const Frames transfers = bench.receive(burst(30));
  EXPECT_EQ(bench.frames_in(transfers.at(0)).size(), bench.is_asix ? 6U : 7U);

  const TimePoint start = bench.now;
  bench.receive(burst(1));
  EXPECT_EQ(bench.finished.at(0).time - start, 12'304ns + (bench.is_asix ? 63'200ns : 85'000ns));
}

TEST_P(EachChip, ATimerThatRestartsLeavesTheCutToTheSize) {
  Running bench(with({.rx_timer_restarts = true}));
  const Frames transfers = bench.receive(burst(30));
  EXPECT_EQ(bench.frames_in(transfers.at(0)).size(), bench.is_asix ? 13U : 21U);
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST_P(EachChip, AnAggregateRunsOnPastABufferOfWholePackets) {
  Running bench(with());
  const Frames transfers = bench.receive(burst(1), 1024);
  ASSERT_EQ(transfers.size(), 2U);
  EXPECT_EQ(bench.frames_in(join({transfers[0], transfers[1]})), burst(1));
  EXPECT_EQ(bench.kinds(), Kinds{"rx-buffer-too-small"});
}

TEST_P(EachChip, APacketThatDoesNotFitIsBabble) {
  Running bench(with());
  bench.receive(burst(1), 1500);
  EXPECT_EQ(bench.finished.at(0).status, UsbStatus::babble);
  EXPECT_EQ(bench.counters().drops.rx_flushed, 1U);
  EXPECT_EQ(bench.kinds(), Kinds{"rx-buffer-too-small"});
}

TEST_P(EachChip, AnAggregateThatExactlyFillsTheBufferIsFollowedByAnEmptyTransfer) {
  Running bench(with());
  const Frames transfers = bench.receive(burst(1, bench.is_asix ? 1014 : 996), 1024);
  ASSERT_EQ(transfers.size(), 2U);
  EXPECT_EQ(transfers[0].size(), 1024U);
  EXPECT_EQ(transfers[1].size(), 0U);
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST_P(EachChip, TheWireQueuesAMillisecondAndAtLeast64Frames) {
  Running gigabit(with());
  EXPECT_EQ(received(gigabit, burst(100)), burst(81));
  EXPECT_EQ(gigabit.counters().drops.rx_wire_queue, 19U);
  Running slow(with({.link_speed = 100}));
  EXPECT_EQ(received(slow, burst(100)), burst(64));
  Running unpaced(with({.wire_rate = 0}));
  EXPECT_EQ(received(unpaced, burst(300)), burst(300));
}

TEST_P(EachChip, AWireThatHoldsTheFarEndBackLosesNothingAndStaysFull) {
  Running bench(with({.holds_far_end = true}));
  for (int i = 0; i < 400; ++i) bench.queue_in();
  for (const Frame& frame : burst(400)) bench.far_end.push(frame);
  bench.run_for(1us);
  EXPECT_TRUE(bench.device.holds_far_end());
  bench.run_for(5500us);  // 400 frames take 4922
  EXPECT_EQ(bench.counters().rx_frames, 400U);
  EXPECT_FALSE(bench.device.holds_far_end());
}

TEST_P(EachChip, ACallerThatComesLateCostsABusyWireNoFrames) {
  Running bench(with());
  for (int i = 0; i < 200; ++i) bench.queue_in();
  bench.far_end.push(plain_frame(1514));
  bench.run_for(1us);
  bench.now += 3ms;
  for (const Frame& frame : burst(200)) bench.far_end.push(frame);
  bench.run_for(1ms);
  EXPECT_EQ(bench.counters().rx_frames, 201U);
}

TEST_P(EachChip, AFullFifoPausesTheFarEndAndLosesNothing) {
  Running bench(with());
  for (const Frame& frame : burst(60)) bench.far_end.push(frame);
  bench.run_for(10ms);
  EXPECT_EQ(bench.counters().pause_frames, 1U);
  for (int i = 0; i < 60; ++i) bench.queue_in();
  EXPECT_EQ(received(bench, {}), burst(60));
}

TEST_P(EachChip, WithoutFlowControlAFullFifoDrops) {
  Running bench(with());
  bench.mii(4, 0x01e1);
  bench.mii(0, 0x1200);
  bench.run_for(1s);
  for (const Frame& frame : burst(60)) bench.far_end.push(frame);
  bench.run_for(10ms);
  EXPECT_EQ(bench.counters().pause_frames, 0U);
  EXPECT_EQ(bench.counters().drops.rx_fifo, 60U - 21);
}

TEST_P(EachChip, ASlowWireHoldsTransfersBackAndKeepsItsRate) {
  Running bench(with({.wire_rate = 50}));
  for (const Frame& frame : burst(200)) bench.queue_out(bench.record(frame));
  bench.run_for(1us);
  EXPECT_EQ(bench.finished.size(), 21U);
  // One late call must make up for all the time that has passed.
  bench.now += 100 * 246'080ns;
  bench.run_for(0ns);
  EXPECT_EQ(bench.counters().tx_frames, 100U);
  bench.run_for(1s);
  EXPECT_EQ(bench.far_end.take(), burst(200));
}

TEST_P(EachChip, RecordsOffTheirAlignmentAreViolations) {
  for (const std::size_t gap : {0U, 7U}) {
    Running bench(with());
    const Frame record = bench.record(plain_frame(65));
    EXPECT_EQ(bench.transmit(join({record, Frame(gap), record})).size(), 1U);
    EXPECT_EQ(bench.kinds(), Kinds{"misaligned-record"});
  }
}

TEST_P(EachChip, ARecordPastTheEndOfItsTransferIsAViolation) {
  Running bench(with());
  EXPECT_EQ(bench.transmit(slice(bench.record(plain_frame(100)), 0, 107)), Frames{});
  EXPECT_EQ(bench.kinds(), Kinds{"bad-record"});
  EXPECT_EQ(bench.counters().drops.tx_invalid, 1U);
}

TEST_P(EachChip, OnlyAlignmentMayFollowTheLastRecord) {
  Running bench(with());
  bench.transmit(join({bench.record(plain_frame(61)), hex("ffffff")}));
  bench.transmit({});
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.transmit(join({bench.record(plain_frame(60)), Frame(1)}));
  EXPECT_EQ(bench.kinds(), Kinds{"bad-padding"});
}

TEST_P(EachChip, ATransferPastWhatShippingDriversSendIsAViolation) {
  Running bench(with());
  Frame transfer;
  while (transfer.size() < (bench.is_asix ? 24576U : 16384U) - 1024) {
    transfer = join({transfer, bench.record(plain_frame(1016))});
  }
  bench.transmit(join({transfer, bench.record(plain_frame(1016))}));
  EXPECT_EQ(bench.kinds(), Kinds{});
  const Frame small = bench.record(plain_frame(508));
  bench.transmit(
      join({transfer, bench.is_asix ? bench.record(plain_frame(1017)) : join({small, small})}));
  EXPECT_EQ(bench.kinds(), Kinds{"transfer-too-long"});
}

TEST_P(EachChip, JumboFramesNeedTheirSetting) {
  Running bench(with());
  const Frame jumbo = plain_frame(bench.is_asix ? 4106 : 9212);
  EXPECT_EQ(received(bench, {plain_frame(1519)}), Frames{});
  EXPECT_EQ(bench.counters().drops.rx_too_long, 1U);
  EXPECT_EQ(bench.transmit(bench.record(jumbo)), Frames{});
  EXPECT_EQ(bench.kinds(), Kinds{"frame-too-long"});

  if (bench.is_asix) {
    bench.mac(0x22, hex("7b81"));
  } else {
    bench.pla(0xc016, 2, 9216);
    bench.pla(0xe615, 1, 0xc0);
  }
  EXPECT_EQ(received(bench, {jumbo, plain_frame(jumbo.size() + 1)}), Frames{jumbo});
  EXPECT_EQ(bench.transmit(bench.record(jumbo)), Frames{jumbo});
}

TEST_P(EachChip, FiltersByAddressAndHash) {
  Running bench(with());
  const Frame own = plain_frame(60);
  const Frame all = plain_frame(60, broadcast_mac);
  const Frame other = plain_frame(60, peer_mac);
  const Frame group1 = plain_frame(60, {0x01, 0x00, 0x5e, 0, 0, 0x01});
  const Frame group2 = plain_frame(60, {0x33, 0x33, 0x00, 0, 0, 0x01});
  const Frame group3 = plain_frame(60, {0x01, 0x00, 0x5e, 0, 0, 0xfb});
  const Frames offered{own, all, other, group1, group2, group3};
  const auto filter = [&](const char* asix_mode, const char* asix_hash, std::uint32_t realtek_mode,
                          const char* realtek_hash) {
    if (bench.is_asix) {
      bench.mac(0x16, hex(asix_hash));
      bench.mac(0x0b, hex(asix_mode));
    } else {
      bench.write({0x40, 5, 0xcd00, 0x1ff}, hex(realtek_hash));
      bench.pla(0xc010, 4, realtek_mode);
    }
    return received(bench, offered);
  };
  EXPECT_EQ(received(bench, offered), (Frames{own, all}));
  EXPECT_EQ(bench.counters().drops.rx_filter, 4U);
  EXPECT_EQ(filter("9802", "0000008000000040", 0xe, "4000000080000000"),
            (Frames{own, all, group1, group2}));
  EXPECT_EQ(filter("9802", "0080000000000000", 0xe, "0000000000008000"),
            (Frames{own, all, group3}));
  EXPECT_EQ(filter("8a02", "0000000000000000", 0xe, "ffffffffffffffff"),
            (Frames{own, all, group1, group2, group3}));
  EXPECT_EQ(filter("8902", "0000000000000000", 0xf, "ffffffffffffffff"), offered);
}

TEST_P(EachChip, AFloodOfViolationsIsCountedButNotKept) {
  Bench bench(with());
  for (std::uint16_t value = 0; value < 100; ++value) {
    EXPECT_EQ(bench.write({0x40, 0x77, value, 0}), UsbStatus::stall);
  }
  EXPECT_EQ(bench.counters().violations, 100U);
  EXPECT_EQ(bench.kinds(), Kinds(8, "bad-request"));
}

}  // namespace
}  // namespace usbeth::emu::test
