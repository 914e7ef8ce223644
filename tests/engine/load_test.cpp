// What the engine does under load, in virtual time.
#include <gtest/gtest.h>

#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

TEST(State, FollowsTheAdapter) {
  Harness harness({.chip = "r8153"}, {}, Harness::unstarted);
  harness.start();
  const auto reaches = [&](State state) {
    return harness.simulation.run_until([&] { return harness.engine->state() == state; }, 10s);
  };
  EXPECT_EQ(harness.engine->state(), State::no_link);
  EXPECT_TRUE(reaches(State::running));
  harness.simulation.unplug();
  EXPECT_TRUE(reaches(State::no_link));
  harness.simulation.plug(1000);
  EXPECT_TRUE(reaches(State::running));
  harness.source.before_operation = [] { return UsbStatus::protocol_error; };
  EXPECT_TRUE(reaches(State::recovering));
  harness.source.before_operation = [] { return UsbStatus::no_device; };
  EXPECT_TRUE(reaches(State::absent));
  harness.source.before_operation = nullptr;
  EXPECT_TRUE(reaches(State::running));
}

// A sender that adds a segment to its window for each ACK, whatever that acknowledges. Returns the
// window after so many round trips.
std::uint32_t window_after_slow_start(std::uint8_t hops, const tap::Options& port_options) {
  Harness harness({.chip = "r8153"}, {}, port_options);
  std::uint32_t window = 10, sequence = 0;
  for (int round = 0; round < 5; ++round) {
    for (std::uint32_t i = 0; i < window; ++i) {
      harness.send(packets::tap_packet(
          packets::frame_of({.sequence = sequence + 1448 * i, .payload = 1448, .hops = hops})));
    }
    const std::size_t arrived = harness.on_wire().size();
    for (std::size_t i = 0; i < arrived; ++i) {
      sequence += 1448;
      if (i % 2 != 0)
        harness.simulation.far_end().push(packets::frame_of({.ack = sequence, .reply = true}));
    }
    window += static_cast<std::uint32_t>(harness.at_tap().size());
  }
  return window;
}

TEST(AckThinning, DoesNotSlowARoutedSenderThatCountsAcks) {
  const std::uint32_t unthinned = window_after_slow_start(63, {.thin_acks = false});
  EXPECT_GT(unthinned, 70U);
  EXPECT_EQ(window_after_slow_start(63, {}), unthinned);
  EXPECT_EQ(window_after_slow_start(127, {}), unthinned);
  // Linux counts bytes, so this machine's own sockets lose nothing by it.
  EXPECT_LT(window_after_slow_start(64, {}), unthinned / 2);
}

TEST(Congestion, IsReportedForAFloodButNotForABurst) {
  Harness harness({.chip = "r8153", .link_speed = 100});
  const Frame datagram = packets::tap_packet({.udp = true, .payload = 1400});
  for (int i = 0; i < 500; ++i) harness.send(datagram);
  harness.on_wire();
  EXPECT_EQ(harness.congestion_reports, 0U);
  for (int i = 0; i < 1500; ++i) harness.send(datagram);
  harness.on_wire();
  EXPECT_EQ(harness.congestion_reports, 1U);
}

// Offers datagrams, or TCP, for as long as they are taken.
class EndlessPort final : public Port {
 public:
  EndlessPort(bool udp, bool backpressure)
      : packet_(packets::tap_packet({.udp = udp, .payload = 60000}, 1400)),
        backpressure_(backpressure) {}
  void write(std::span<const RxFrame> /*frames*/) override {}
  void read(SendBuffer& buffer) override {
    for (MutableBytes room = buffer.room(); !room.empty(); room = buffer.room()) {
      std::ranges::copy(packet_, room.begin());
      buffer.add(packet_.size());
    }
  }
  bool has_backpressure() const override { return backpressure_; }

 private:
  Frame packet_;
  bool backpressure_;
};

TEST(Backpressure, LeavesDatagramsInThePortInsteadOfDroppingThem) {
  const auto flood = [](bool udp, bool backpressure, bool early) {
    Counters counters;
    Outbox outbox(counters);
    TxWindow window;
    window.reset(1000);
    outbox.set_rate(window);
    outbox.set_early_backpressure(early);
    EndlessPort port(udp, backpressure);
    for (int pass = 0; pass < 80; ++pass) outbox.read(port, {});
    return std::pair(outbox.queue().bytes() >> 20, outbox.queue().losses().overflow);
  };
  EXPECT_EQ(flood(true, true, true), std::pair(std::size_t{1}, std::uint64_t{0}));
  const auto [megabytes, lost] = flood(true, true, false);
  EXPECT_GE(megabytes, 9U);
  EXPECT_EQ(lost, 0U);
  EXPECT_GT(flood(true, false, true).second, 0U);
  EXPECT_GT(flood(false, true, true).second, 0U);
}

}  // namespace
}  // namespace usbeth::engine
