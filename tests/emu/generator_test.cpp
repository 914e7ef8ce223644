#include "emu/generator.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "bench.hpp"
#include "emu/packet.hpp"

namespace usbeth::emu::test {
namespace {

struct Mirror : Running {
  Mirror(const char* chip, Burst burst, bool pause) : Running({.chip = chip, .generate = burst}) {
    mii(4, pause ? 0x05e1 : 0x01e1);
    mii(0, 0x1200);
    run_for(1s);
    for (int i = 0; i < 4; ++i) queue_in();
    run_for(1s);
    EXPECT_EQ(counters().generated_frames, 0) << "before the chip is promiscuous";
    is_asix ? mac(0x0b, hex("8902")) : pla(0xc010, 4, 0xf);
    device.advance(now);
  }

  // A host that looks every 50 us, and returns each transfer.
  void read_for(Duration time) {
    for (const TimePoint end = now + time; now < end; run_for(50us)) {
      for (const Finished& done : std::exchange(finished, {})) {
        for (const Frame& frame : frames_in(done.data)) {
          numbers.push_back(load_be32(frame, Generator::number_offset));
          last = frame;
        }
        queue_in();
      }
    }
  }

  bool got_all(std::size_t count) const {
    return numbers.size() == count && numbers.back() == count - 1 &&
           std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end();
  }

  std::vector<std::uint32_t> numbers;
  Frame last;
};

class Generate : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Chips, Generate, testing::Values("ax88179", "r8153"));

TEST_P(Generate, SendsNumberedFramesAtLineRate) {
  Mirror mirror(GetParam(), {20000}, false);
  mirror.read_for(10ms);
  EXPECT_NEAR(static_cast<double>(mirror.numbers.size()), 14881, 400);
  mirror.read_for(10ms);
  EXPECT_TRUE(mirror.got_all(20000));
  const Headers headers = parse_headers(mirror.last);
  EXPECT_EQ(headers.end, 60);
  EXPECT_TRUE(ip_checksum_is_good(mirror.last, headers));
  EXPECT_TRUE(l4_checksum_is_good(mirror.last, headers));
}

TEST_P(Generate, ALateEmulatorCatchesUpWithoutLoss) {
  Mirror mirror(GetParam(), {20000}, false);
  mirror.now += 8ms;
  mirror.read_for(6ms);
  EXPECT_TRUE(mirror.got_all(20000));
  EXPECT_GT(mirror.counters().generator_late_us, 7000);
}

TEST_P(Generate, ALateHostLosesFramesUnlessItCanPause) {
  for (const bool pause : {false, true}) {
    Mirror mirror(GetParam(), {1000, 1514}, pause);
    mirror.run_for(8ms);
    mirror.read_for(15ms);
    const std::uint64_t lost = mirror.counters().drops.rx_fifo;
    EXPECT_NEAR(static_cast<double>(lost), pause ? 0 : 600, pause ? 0 : 40);
    EXPECT_EQ(mirror.numbers.size() + lost, 1000);
  }
}

TEST(GenerateAt2500, SendsNumberedFramesAtLineRate) {
  Mirror mirror("r8156", {8000, 1514}, false);
  for (int i = 0; i < 6; ++i) mirror.queue_in();
  mirror.read_for(10ms);
  EXPECT_NEAR(static_cast<double>(mirror.numbers.size()), 2032, 30);
  EXPECT_EQ(mirror.counters().drops.rx_fifo, 0);
}

TEST(Burst, IsParsedStrictly) {
  EXPECT_EQ(parse_burst("7").size, 60);
  EXPECT_EQ(parse_burst("7x16380").size, 16380);
  for (const char* text : {"", "0", "x60", "7x", "7x59", "7x16381", "-1", "4294967297", "7 "}) {
    EXPECT_THROW(parse_burst(text), UsageError) << text;
  }
}

}  // namespace
}  // namespace usbeth::emu::test
