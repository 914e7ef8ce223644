// The Transport contract, on the virtual clock and with the device on its own thread.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "bench.hpp"
#include "emu/in_process_adapter.hpp"
#include "support/simulation.hpp"

namespace usbeth::emu::test {
namespace {

void start_asix(Transport& transport) {
  const auto mac = [&](std::uint16_t address, const char* text) {
    const Frame data = hex(text);
    transport.write({1, address, static_cast<std::uint16_t>(data.size())}, data);
  };
  mac(0x26, "2000");
  transport.pause(200ms);
  mac(0x33, "03");
  mac(0x10, "020000000001");
  mac(0x0b, "8802");
  mac(0x2e, "07 0000 00 00");
  mac(0x22, "3b01");
}

Transfer& bulk(Transport& transport, std::uint8_t endpoint) {
  Transfer& transfer = transport.allocate(endpoint, TransferType::bulk, 2048, TransferMemory::heap);
  transfer.length = transfer.buffer.size();
  return transfer;
}

class Simulated : public testing::Test {
 protected:
  Simulated() { start_asix(*transport); }

  Simulation simulation{{.chip = "ax88179"}};
  std::unique_ptr<Transport> transport = simulation.open(simulation.loop());
};

TEST_F(Simulated, OnlyTheLoopCallsTheListenerAndForAsLongAsThereAreResults) {
  Transfer& first = bulk(*transport, 0x82);
  Transfer& second = bulk(*transport, 0x82);
  std::vector<Transfer*> reaped;
  transport->set_listener([&] { reaped.push_back(transport->reap()); });
  transport->submit(first);
  transport->submit(second);
  simulation.far_end().push(plain_frame(60));
  simulation.far_end().push(plain_frame(68));
  transport->pause(1ms);
  EXPECT_TRUE(reaped.empty());
  simulation.run_for(1ms);
  EXPECT_EQ(reaped, (std::vector{&first, &second}));
  EXPECT_EQ(first.actual, 72U);
  EXPECT_EQ(slice(second.buffer, 2, 68), plain_frame(68));
}

TEST_F(Simulated, CancelledTransfersStillComeOutOfReap) {
  Transfer& transfer = bulk(*transport, 0x82);
  transport->submit(transfer);
  transport->cancel(0x82);
  EXPECT_EQ(transport->reap(), &transfer);
  EXPECT_EQ(transfer.status, UsbStatus::cancelled);
  EXPECT_EQ(transport->reap(), nullptr);
}

TEST_F(Simulated, ANewTransportSeesNothingOfTheLast) {
  transport->submit(bulk(*transport, 0x82));
  transport.reset();
  transport = simulation.open(simulation.loop());
  transport->set_listener([] { FAIL() << "there is nothing to reap"; });
  simulation.far_end().push(plain_frame(60));
  simulation.run_for(1ms);
  EXPECT_EQ(simulation.device().counters().bulk_in.urbs, 0U);
}

TEST_F(Simulated, AStalledRequestThrowsAndAResetLeavesTheDeviceConfigured) {
  EXPECT_THROW(transport->write({0x77, 0, 0}, {}), UsbError);
  EXPECT_THROW(transport->clear_halt(0x05), UsbError);
  transport->reset();
  EXPECT_EQ(simulation.device().configuration(), 1);
  EXPECT_EQ(simulation.writes().front(), (RegisterWrite{"mac", 0x26, 2, 0x20}));
}

TEST_F(Simulated, FramesPassWhileAnAnswerIsLateOrNeverComes) {
  Transfer& transfer = bulk(*transport, 0x82);
  int received = 0;
  const auto expect_another = [&] {
    transport->submit(transfer);
    simulation.far_end().push(plain_frame(60));
  };
  transport->while_waiting([&] {
    if (transport->reap() != nullptr && ++received % 10 != 0) expect_another();
  });

  simulation.inject(FaultKind::control_slow);
  expect_another();
  TimePoint start = simulation.now();
  Frame medium(2);
  transport->read({1, 0x22, 2}, medium);
  EXPECT_EQ(medium, hex("3b01"));
  EXPECT_EQ(simulation.now() - start, 2s + 125us);
  EXPECT_EQ(received, 10);

  simulation.inject(FaultKind::control_timeout);
  expect_another();
  start = simulation.now();
  EXPECT_THROW(transport->read({1, 0x22, 2}, medium), UsbError);
  EXPECT_EQ(simulation.now() - start, control_timeout);
  EXPECT_EQ(received, 20);
}

TEST_F(Simulated, AClassRequestIsNotTakenForAVendorsOfTheSameNumber) {
  Frame medium(2);
  transport->read({1, 0x22, 2}, medium);
  EXPECT_EQ(medium, hex("3b01"));
  EXPECT_THROW(transport->read({1, 0x22, 2, RequestType::class_to_interface}, medium), UsbError);
}

TEST_F(Simulated, AnUnplugEndsTheWaitForAnAnswer) {
  simulation.inject(FaultKind::control_timeout);
  transport->while_waiting([&] { simulation.inject(FaultKind::unplug); });
  const TimePoint start = simulation.now();
  EXPECT_THROW(transport->write({0x91}, {}), UsbError);
  EXPECT_LT(simulation.now() - start, 10ms);
}

TEST_F(Simulated, TimersAndSignalsRunInVirtualTime) {
  EventLoop& loop = simulation.loop();
  const TimePoint start = loop.now();
  const auto signals = loop.watch_signals({SIGTERM}, [&](int) { loop.stop(); });
  std::unique_ptr<EventLoop::Timer> timer;
  timer = loop.timer([&] {
    timer.reset();
    simulation.raise(SIGTERM);
  });
  timer->start(1s);
  timer->start(5min);
  loop.run();
  EXPECT_EQ(loop.now() - start, 5min);
  EXPECT_THROW(loop.run(), std::runtime_error);
}

// The far end echoes each frame, while control requests and counter reads go on beside them.
TEST(InProcess, CarriesFramesInOrderBetweenThreads) {
  constexpr std::size_t total = 2000;
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const Fd peer(ends[0]);
  InProcessAdapter adapter({.chip = "ax88179"}, make_tap_far_end(Fd(ends[1])));
  const auto loop = make_event_loop();
  const auto transport = adapter.open(*loop);
  start_asix(*transport);

  const auto echo = loop->watch(peer.get(), EventLoop::Ready::read, [&] {
    std::array<std::uint8_t, 100> frame{};
    ASSERT_EQ(::read(peer.get(), frame.data(), frame.size()), 100);
    ASSERT_EQ(::write(peer.get(), frame.data(), frame.size()), 100);
  });

  std::size_t sent = 0;
  std::size_t received = 0;
  std::vector<Transfer*> idle;
  const auto send_more = [&] {
    for (; !idle.empty() && sent < std::min(total, received + 16); idle.pop_back()) {
      const Frame record = join({words(100, 0), plain_frame(100, host_mac, sent++)});
      std::ranges::copy(record, idle.back()->buffer.begin());
      idle.back()->length = record.size();
      transport->submit(*idle.back());
    }
  };
  transport->set_listener([&] {
    while (Transfer* done = transport->reap()) {
      if (done->endpoint == 0x03) {
        idle.push_back(done);
        continue;
      }
      EXPECT_EQ(slice(done->buffer, 2, 100), plain_frame(100, host_mac, received++));
      transport->submit(*done);
    }
    send_more();
    std::array<std::uint8_t, 1> status{};
    transport->read({1, 0x02, 1}, status);
    if (received == total) loop->stop();
  });
  for (int i = 0; i < 4; ++i) {
    transport->submit(bulk(*transport, 0x82));
    idle.push_back(&bulk(*transport, 0x03));
  }
  send_more();
  const auto deadline = loop->timer([&] { loop->stop(); });
  deadline->start(60s);
  loop->run();

  EXPECT_EQ(received, total);
  EXPECT_EQ(adapter.counters().tx_frames, total);
  EXPECT_EQ(adapter.counters().violations, 0U);
}

}  // namespace
}  // namespace usbeth::emu::test
