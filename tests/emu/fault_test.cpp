#include <gtest/gtest.h>

#include <algorithm>

#include "bench.hpp"
#include "support/simulation.hpp"

namespace usbeth::emu::test {
namespace {

class FaultTest : public testing::TestWithParam<const char*>, public Running {
 public:
  FaultTest() : Running({.chip = GetParam()}) {}
  void TearDown() override { EXPECT_EQ(kinds(), Kinds{}); }

  void inject(FaultKind kind) {
    kind_ = kind;
    device.inject(now, {kind});
    EXPECT_EQ(counters().of(kind).injected, 1);
  }
  bool lasts() const { return counters().of(kind_).cleared == 0; }

  bool sends() { return !transmit(record(frame)).empty(); }
  bool receives() {
    const Frames transfers = receive({frame});
    return !transfers.empty() && !transfers[0].empty() && frames_in(transfers[0]).at(0) == frame;
  }
  std::vector<UsbStatus> statuses() {
    finished.clear();
    queue_in();
    queue_out(record(frame));
    run_for(1ms);
    std::vector<UsbStatus> all(finished.size());
    std::ranges::transform(finished, all.begin(), &Finished::status);
    return all;
  }
  void reset() {
    device.bus_reset(now);
    device.set_configuration(now, 1);
  }
  void restart_mac() {
    if (is_asix) return mac(0x0b, hex("0000")), mac(0x0b, hex("8802"));
    reset_mac(), usb(0xd4b0, 1, 0), usb(0xd4b0, 1, 3);
    pla(0xc0b4, 2, 0), pla(0xc0b4, 2, 1), pla(0xe813, 1, 0x0c), pla(0xc010, 4, 0xa);
  }
  // Of four bytes.
  emu::Setup some_read() const {
    return is_asix ? emu::Setup{0xc0, 1, 0x10, 4} : emu::Setup{0xc0, 5, 0xe610, 0x100};
  }
  void expect_health() {
    EXPECT_FALSE(lasts());
    EXPECT_TRUE(sends());
    EXPECT_TRUE(receives());
  }

  const Frame frame = plain_frame(1000);

 private:
  FaultKind kind_{};
};
INSTANTIATE_TEST_SUITE_P(Chips, FaultTest, testing::Values("ax88179", "r8153", "r8156"));

TEST_P(FaultTest, UnplugFailsEverythingAndPowerCycles) {
  queue_in();
  inject(FaultKind::unplug);
  EXPECT_EQ(finished.at(0).status, UsbStatus::no_device);
  run_for(1990ms);
  EXPECT_EQ(device.connection(), 0);
  EXPECT_EQ(statuses(), std::vector(2, UsbStatus::no_device));
  EXPECT_EQ(device.set_configuration(now, 1), UsbStatus::no_device);
  run_for(20ms);
  EXPECT_EQ(device.connection(), 2);
  EXPECT_EQ(device.configuration(), 0);
  device.set_configuration(now, 1);
  run_for(1s);
  EXPECT_FALSE(receives()) << "the registers were lost";
  bring_up();
  expect_health();
}

TEST_P(FaultTest, LinkFlapPassesByItself) {
  inject(FaultKind::link_flap);
  run_for(1s);
  EXPECT_EQ(device.link_speed(), 0);
  run_for(200ms);
  expect_health();
}

TEST_P(FaultTest, TxHangShowsInTheFifoStatusAndOutlastsClearHalt) {
  inject(FaultKind::tx_hang);
  device.clear_halt(now, bulk_out);
  run_for(1min);
  EXPECT_EQ(statuses().size(), 0);
  device.cancel_endpoint(bulk_in);
  EXPECT_TRUE(receives());
  if (is_asix) {
    EXPECT_EQ(read({0xc0, 0x81, 0x8c, 0}, 4), hex("00000040"));
    restart_mac();
  } else {
    EXPECT_EQ(pla(0xe84f, 1) & 0x20, 0);
    restart_mac();
    EXPECT_FALSE(sends());
    reset();
  }
  expect_health();
}

TEST_P(FaultTest, ADriverThatWaitsForAHungChipToStopIsNotBlamed) {
  inject(FaultKind::tx_hang);
  is_asix ? mac(0x22, hex("3b00")) : pla(0xe85a, 2, 0x08);
  queue_in();
  for (int i = 0; i < 4; ++i) far_end.push(frame), run_for(1s);
  EXPECT_EQ(counters().drops.rx_stopped, 4);
}

TEST_P(FaultTest, RxHangFillsTheFifoUntilTheMacRestarts) {
  mii(4, 0x01e1), mii(0, 0x1200), run_for(1s);  // no flow control
  inject(FaultKind::rx_hang);
  device.clear_halt(now, bulk_in);
  EXPECT_EQ(receive(Frames(40, frame)), Frames{});
  EXPECT_TRUE(sends());
  if (is_asix) {
    EXPECT_EQ(mac(0x57, 2), hex("0600"));
  } else {
    EXPECT_EQ(pla(0xe84f, 1) & 0x10, 0);
    EXPECT_EQ(pla(0xe890 + 8, 4), 32);
    EXPECT_EQ(pla(0xe890 + 28, 2), 8);
  }
  restart_mac();
  expect_health();
}

TEST_P(FaultTest, StallLastsUntilBothHaltsAreCleared) {
  inject(FaultKind::stall);
  EXPECT_EQ(statuses(), std::vector(2, UsbStatus::stall));
  device.clear_halt(now, bulk_in);
  EXPECT_TRUE(lasts());
  device.clear_halt(now, bulk_out);
  expect_health();
}

TEST_P(FaultTest, ProtocolErrorsNeedAnEndpointResetOrAUsbReset) {
  inject(FaultKind::protocol_error);
  restart_mac();
  EXPECT_EQ(statuses(), std::vector(2, UsbStatus::protocol_error));
  device.clear_halt(now, bulk_in);
  device.clear_halt(now, bulk_out);
  EXPECT_EQ(lasts(), !is_asix);
  if (!is_asix) reset();
  expect_health();
}

TEST_P(FaultTest, BabbleHitsOneTransfer) {
  inject(FaultKind::babble);
  EXPECT_EQ(statuses(), (std::vector{UsbStatus::babble, UsbStatus::ok}));
  expect_health();
}

TEST_P(FaultTest, ControlTimeoutSparesTheDataAndNeedsAUsbReset) {
  inject(FaultKind::control_timeout);
  EXPECT_EQ(write({0x40, 0x91, 0, 0}), UsbStatus::timeout);
  EXPECT_TRUE(sends());
  EXPECT_TRUE(lasts());
  device.bus_reset(now);
  EXPECT_EQ(statuses(), std::vector(2, UsbStatus::protocol_error)) << "and are no violation";
  device.set_configuration(now, 1);
  EXPECT_EQ(mii(2), 0x001c);
  expect_health();
}

TEST_P(FaultTest, ReportOverflowSparesTheDataAndOutlastsAUsbReset) {
  const auto report = [&] {
    finished.clear();
    device.submit_in(0, interrupt, 16);
    run_for(128ms);
    return finished.at(0).status;
  };
  const TimePoint start = now;
  inject(FaultKind::report_overflow);
  EXPECT_EQ(report(), UsbStatus::babble);
  EXPECT_TRUE(sends());
  EXPECT_TRUE(receives());
  reset();
  run_for(start + 9870ms - now);
  EXPECT_EQ(report(), UsbStatus::babble);
  run_for(2ms);
  EXPECT_EQ(report(), UsbStatus::ok);
  expect_health();
}

TEST_P(FaultTest, ControlSlowDelaysOnlyControlRequestsForTenSeconds) {
  Frame data(4);
  inject(FaultKind::control_slow);
  run_for(9999ms);
  const ControlResult late = device.control(now, some_read(), data);
  EXPECT_EQ(late.status, UsbStatus::ok);
  EXPECT_EQ(late.delay, 2s);
  EXPECT_EQ(device.control(now, {0x80, 0, 0, 0}, data).delay, 0s);
  run_for(1ms);
  EXPECT_EQ(device.control(now, some_read(), data).delay, 0s);
  expect_health();
}

TEST_P(FaultTest, ADriverThatSlowAnswersHoldUpInARestartIsNotBlamed) {
  inject(FaultKind::control_slow);
  is_asix ? mac(0x0b, hex("0000")) : pla(0xe813, 1, 0x10);
  EXPECT_FALSE(sends());
  run_for(4s);
  EXPECT_FALSE(sends());
}

TEST_P(FaultTest, ADeafChipMissesTwoControlRequestsAfterEachPowerOn) {
  Bench bench({.chip = GetParam(), .variants = {"deaf-at-first"}});
  const auto ask = [&] { return bench.write(some_read(), Frame(4)); };
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(bench.device.set_configuration(bench.now, 1), UsbStatus::ok);
    EXPECT_EQ(ask(), UsbStatus::protocol_error);
    EXPECT_EQ(ask(), UsbStatus::protocol_error);
    bench.device.bus_reset(bench.now);
    EXPECT_EQ(ask(), UsbStatus::ok);
    bench.device.inject(bench.now, {FaultKind::unplug});
    bench.run_for(2s);
  }
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST_P(FaultTest, CorruptRxDamagesFiveTransfersInFiveWays) {
  Frames seen = receive({frame});
  inject(FaultKind::corrupt_rx);
  for (int i = 0; i < 5; ++i) {
    const Frame transfer = receive({frame}).at(0);
    EXPECT_EQ(std::ranges::count(seen, transfer), 0);
    seen.push_back(transfer);
  }
  EXPECT_EQ(counters().drops.rx_corrupted, 5);
  expect_health();
}

TEST_P(FaultTest, GarbledRxLastsUntilItsRemedy) {
  const auto is_garbled = [&] {
    const Frame transfer = receive({frame}).at(0);
    return lasts() && transfer == Frame(transfer.size(), 0xff);
  };
  inject(FaultKind::garbled_rx);
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(is_garbled());
  restart_mac();
  expect_health();

  inject(FaultKind::garbled_rx_until_reset);
  restart_mac();
  EXPECT_TRUE(is_garbled());
  reset();
  expect_health();

  inject(FaultKind::garbled_rx_until_replug);
  restart_mac();
  EXPECT_TRUE(is_garbled());
  reset();
  EXPECT_EQ(device.connection(), 0);
  run_for(2010ms);
  EXPECT_EQ(device.connection(), 2);
  EXPECT_FALSE(lasts());
}

TEST_P(FaultTest, PhyOffLastsUntilThePhyIsPoweredAgain) {
  inject(FaultKind::phy_off);
  restart_mac();
  reset();
  run_for(1min);
  EXPECT_EQ(device.link_speed(), 0);
  if (is_asix) {
    EXPECT_EQ(mii(0x11), 0);
    mac(0x26, hex("0000")), mac(0x26, hex("2000"));
  } else {
    EXPECT_EQ(mii(0), 0x1800);
    mii(0, 0x1200);
  }
  run_for(1s);
  expect_health();
}

TEST_P(FaultTest, PauseFloodHoldsTheTransmitterForEightSeconds) {
  inject(FaultKind::pause_flood);
  EXPECT_FALSE(sends());
  run_for(7800ms);
  EXPECT_EQ(far_end.take(), Frames{});
  run_for(200ms);
  EXPECT_EQ(far_end.take(), Frames{frame});
  expect_health();
}

TEST_P(FaultTest, PauseFloodIsHarmlessWithoutFlowControl) {
  inject(FaultKind::pause_flood);
  mii(4, 0x01e1), mii(0, 0x1200), run_for(1s);
  EXPECT_TRUE(sends());
}

TEST_P(FaultTest, PlannedFaultsAreTimedFromTheFirstCarrier) {
  Bench bench({.chip = GetParam(), .faults = {parse_fault("babble@1.5"), parse_fault("stall@3")}});
  bench.run_for(1min);
  bench.bring_up();  // and then a second
  EXPECT_EQ(bench.counters().of(FaultKind::babble).injected, 0);
  bench.run_for(1s);
  EXPECT_EQ(bench.counters().of(FaultKind::babble).injected, 1);
  EXPECT_EQ(bench.counters().of(FaultKind::stall).injected, 0);
}

UsbStatus outcome(const std::function<void()>& action) {
  try {
    action();
  } catch (const UsbError& error) {
    return error.status();
  }
  return UsbStatus::ok;
}

TEST_P(FaultTest, ATransportStaysDeadAfterTheAdapterReturns) {
  Simulation simulation({.chip = GetParam()});
  auto transport = simulation.open(simulation.loop());
  Transfer& transfer = transport->allocate(bulk_in, TransferType::bulk, 1024, {});
  transfer.length = 1024;
  transport->submit(transfer);
  simulation.inject(FaultKind::unplug);
  ASSERT_EQ(transport->reap(), &transfer);
  EXPECT_EQ(transfer.status, UsbStatus::no_device);
  simulation.run_for(3s);
  EXPECT_EQ(transport->submit(transfer), UsbStatus::no_device);
  EXPECT_EQ(outcome([&] { transport->reset(); }), UsbStatus::no_device);

  transport.reset();
  const auto reopen = [&] { transport = simulation.open(simulation.loop()); };
  simulation.inject(FaultKind::unplug);
  EXPECT_EQ(outcome(reopen), UsbStatus::no_device);
  simulation.run_for(2s);
  ASSERT_EQ(outcome(reopen), UsbStatus::ok);

  simulation.inject(FaultKind::control_timeout);
  const TimePoint start = simulation.now();
  EXPECT_EQ(outcome([&] { transport->write({0x91}, {}); }), UsbStatus::timeout);
  EXPECT_EQ(simulation.now() - start, control_timeout);
}

TEST(FaultOption, IsParsedStrictly) {
  EXPECT_EQ(parse_fault("pause-flood@0.25").after, 250ms);
  EXPECT_EQ(parse_fault("phy-off@0").kind, FaultKind::phy_off);
  for (const char* text : {"", "stall", "stall@", "@1", "hang@1", "stall@-1", "stall@nan",
                           "stall@inf", "stall@1s", "stall@9999999999"}) {
    EXPECT_THROW(parse_fault(text), UsageError) << text;
  }
}

}  // namespace
}  // namespace usbeth::emu::test
