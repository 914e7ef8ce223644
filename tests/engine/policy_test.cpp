// How the engine adapts to its load and its machine.
#include <gtest/gtest.h>

#include "engine/buffer_choice.hpp"
#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

TEST(BufferChoice, FollowsHowSlowMappedMemoryIs) {
  const auto choice = [](const MemoryTimes& mapped) {
    return best_buffer_mode(mapped, {.copy = 2us, .scan = 1us}, 6us);
  };
  EXPECT_EQ(choice({.copy = 3us, .scan = 1us}), BufferMode::mapped);
  EXPECT_EQ(choice({.copy = 3us, .scan = 35us}), BufferMode::staged);
  // A Pi 4 is reported to copy uncached memory at about 750 MB/s.
  EXPECT_EQ(choice({.copy = 22us, .scan = 35us}), BufferMode::staged);
  EXPECT_EQ(choice({.copy = 60us, .scan = 35us}), BufferMode::heap);
}

TEST(TxWindow, ShrinksToWhatCompletesAndGrowsWhenTheAdapterRunsDry) {
  TxWindow window;
  window.reset(1000);
  EXPECT_EQ(window.bytes(), 250'000U);
  window.observe(true, false, TimePoint());
  window.completed(1'500'000);  // 200 Mbit/s
  window.observe(false, true, TimePoint(60ms));
  EXPECT_EQ(window.bytes(), 50'000U);
  window.observe(true, true, TimePoint(61ms));
  EXPECT_EQ(window.bytes(), 100'000U);
  window.observe(false, true, TimePoint(200ms));
  EXPECT_EQ(window.bytes(), 28'000U);
}

// Otherwise the URBs run out between two batches, and the wire goes idle.
TEST(TxWindow, FitsInTheDefaultUrbsOfEveryChip) {
  for (const char* chip : {"ax88179", "r8153", "r8156"}) {
    const Harness harness({.chip = chip});
    TxWindow window;
    window.reset(harness.link_reports.back().mbit);
    // A URB is closed when the next frame does not fit.
    const std::size_t filled = harness.engine->traits().tx_urb_size - 1514;
    EXPECT_GE(Options().tx_urbs * filled, window.bytes()) << chip;
  }
}

TEST(TxWindow, KeepsInFlightWhatLastsUntilTheNextChance) {
  TxWindow window;
  window.reset(1000);
  TimePoint now(1s);
  const auto limit_after = [&](Duration gap, int count, bool idle = false) {
    for (int i = 0; i < count; ++i) {
      window.completed(static_cast<std::size_t>(gap / 8ns));
      window.observe(idle, !idle, now += gap);
    }
    return window.limit();
  };
  EXPECT_EQ(limit_after(1s, 1, true), 125'000U);
  EXPECT_EQ(limit_after(300us, 10), 125'000U);
  EXPECT_EQ(limit_after(1ms, 1), 187'500U);
  EXPECT_EQ(limit_after(5ms, 1), 250'000U);
  EXPECT_EQ(limit_after(300us, 10), 250'000U);
  EXPECT_EQ(limit_after(300us, 140), 125'000U);
}

TEST(Probes, CountOnlyWhileOn) {
  Harness harness({.chip = "r8153"});
  const auto pass_frames = [&] {
    harness.send(packets::tap_packet(packets::raw_frame(100)));
    harness.simulation.far_end().push(packets::raw_frame(100));
    harness.at_tap();
  };
  Probes& probes = harness.engine->probes();
  pass_frames();
  EXPECT_TRUE(probes.times_ns(Phase::tap_write).empty());
  probes.set_on(true);
  pass_frames();
  for (const Phase phase :
       {Phase::rx_split, Phase::rx_coalesce, Phase::tap_write, Phase::tx_pack}) {
    EXPECT_EQ(probes.times_ns(phase).count(), 1U);
  }
}

TEST(SmallPackets, CrossInOrderWithAndWithoutIoUring) {
  for (const bool io_uring : {true, false}) {
    Harness harness({.chip = "r8153"}, {}, {.io_uring = io_uring});
    std::vector<Frame> frames;
    std::vector<Frame> delivered;
    for (std::size_t i = 0; i < 200; ++i) {
      frames.push_back(packets::raw_frame(60 + i));
      delivered.push_back(packets::tap_packet(frames.back()));
      harness.send(delivered.back());
      if (i < 60) harness.simulation.far_end().push(frames.back());
    }
    delivered.resize(60);
    EXPECT_TRUE(harness.on_wire() == frames);
    EXPECT_TRUE(harness.at_tap() == delivered);
    EXPECT_TRUE(io_uring || !harness.port->uses_io_uring());
  }
}

}  // namespace
}  // namespace usbeth::engine
