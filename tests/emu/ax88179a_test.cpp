// The AX88179A's native mode, and the free count of both chips.
#include <gmock/gmock.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bench.hpp"

namespace usbeth::emu::test {
namespace {

Options ax88179a_with(const char* behaviour = "ax88179a") {
  return {.chip = "ax88179", .variants = {"ax88179a", behaviour}};
}

// Started as by ASIX's driver, but for the step that is named.
struct AsixStart : Bench {
  explicit AsixStart(const Options& options = ax88179a_with(), std::string_view skipped = "")
      : Bench(options) {
    device.set_configuration(now, 1);
    write({0x40, 0x08, 1, 0});
    write({0x40, 0x06, 0, 0});
    write({0x40, 0x31, 0, 0}, {0x02});
    run_for(249ms);
    write({0x40, 0x32, 3, 0});  // too early to count
    if (skipped != "wait 250 ms") run_for(1ms);
    if (skipped != "request 0x32") write({0x40, 0x32, 3, 0});
    if (skipped != "0x24") set({"24 04"});
    set({"b9 02", "54 1004", "2b 00", "41 ff", "43 00", "46 00", "9e 00", "b1 00", "cc 01"});
    set({"22 3800"});
    if (skipped != "bit 0 of MEDIUM") set({"22 3900"});
    set({"b5 a5", "b8 29", "6d 787000", "c0 40", "0e 00", "2e 057b00180f", "22 3301"});
    set({"0b 8900", "b7 03"});
  }

  // Each is an address and its bytes.
  void set(const std::vector<std::string>& settings) {
    for (const std::string& text : settings) mac(hex(text)[0], hex(text.substr(3)));
  }

  // What is wrong with the transfer, or nothing.
  std::string verdict(const Frame& transfer) {
    const std::uint64_t before = counters().violations;
    transmit(transfer);
    return counters().violations == before ? "" : describe(device.violations().back());
  }

  const Frame checked = join({words(0x08000040, 0), plain_frame(64)});
};

TEST(NativeMode, AsixsOwnStepsAreNeededOnlyWithItsConvention) {
  for (const std::string skipped : {"request 0x32", "0x24", "bit 0 of MEDIUM"}) {
    AsixStart bench(ax88179a_with(), skipped);
    EXPECT_THAT(bench.verdict(bench.checked), testing::ContainsRegex("missing-step.*" + skipped));
    bench.set({"cc 00"});
    EXPECT_EQ(bench.verdict(bench.record(plain_frame(64))), "");
  }
}

TEST(NativeMode, ThePhyNeedsItsTimeAndItsRequestAtEachStart) {
  AsixStart hurried(ax88179a_with(), "wait 250 ms");
  EXPECT_THAT(hurried.verdict(hurried.checked), testing::HasSubstr("wait 250 ms"));

  AsixStart bench;
  bench.write({0x40, 0x31, 0, 0}, {0}), bench.write({0x40, 0x31, 0, 0}, {0x02});
  bench.device.set_configuration(bench.now, 1);
  bench.run_for(1s);
  EXPECT_THAT(bench.verdict(bench.checked), testing::HasSubstr("request 0x32"));
}

TEST(NativeMode, TenMegabitsNeedTheirOwnValues) {
  Options options = ax88179a_with();
  options.link_speed = 10;
  AsixStart bench(options);
  bench.set({"22 3201"});
  EXPECT_THAT(bench.verdict(bench.checked), testing::HasSubstr("0x6d"));
  bench.set({"6d fa70ff"});
  EXPECT_THAT(bench.verdict(bench.checked), testing::HasSubstr("0xc0"));
  bench.set({"c0 fa"});
  EXPECT_EQ(bench.verdict(bench.checked), "");
}

TEST(NativeMode, TakesEitherConventionButNoMixture) {
  const Frame whole = plain_frame(1016);  // its check field is 0x7b
  const Frame asix = join({words(0x0f6003f8, 0), whole});
  const Frame proposed = join({words(0x100003f8, 0), whole, Frame(8)});
  const Frame neither = join({words(0x000003f8, 0), whole});
  const Frame both = join({words(0x1f6003f8, 0), whole, Frame(8)});

  AsixStart bench;
  EXPECT_EQ(bench.transmit(join({asix, asix})), Frames(2, whole));
  EXPECT_EQ(bench.kinds(), Kinds{});
  EXPECT_THAT(bench.verdict(neither), testing::StartsWith("bad-record"));
  EXPECT_THAT(bench.verdict(both), testing::StartsWith("bad-padding"));

  bench.set({"cc 00"});
  EXPECT_EQ(bench.verdict(join({neither, proposed})), "");
  EXPECT_THAT(bench.verdict(neither), testing::StartsWith("bad-padding"));
  EXPECT_THAT(bench.verdict(both), testing::StartsWith("bad-record"));
}

TEST(NativeMode, RefusesHeaderBitsThatNoDriverSets) {
  AsixStart bench;
  const Frame frame = plain_frame(64);
  EXPECT_THAT(bench.verdict(join({words(0x88000040, 0), frame})), testing::HasSubstr("bit 31"));
  EXPECT_THAT(bench.verdict(join({words(0x08000040, 0x8000), frame})), testing::HasSubstr("47"));
  EXPECT_EQ(bench.counters().drops.tx_invalid, 2);
}

TEST(NativeMode, AnswersWhatAsixsDriverReads) {
  Bench legacy(ax88179a_with());
  for (std::uint16_t value = 0xfb; value <= 0xff; ++value) {
    EXPECT_EQ(legacy.read({0xc0, 0x2a, value, 1}, 1).size(), 1);
  }
  AsixStart bench;
  EXPECT_EQ(bench.read({0xc0, 0x10, 0x18c8, 0}, 4).size(), 4);
  EXPECT_EQ(bench.read({0xc0, 0x31, 0, 0}, 1), hex("02"));
  EXPECT_EQ(bench.read({0xc0, 0x27, 3, 20}, 2), hex("0600"));
  bench.write({0x40, 0x27, 7, 60}, hex("0400"));
  EXPECT_EQ(bench.device.state().eee_advertisement, 4);
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.read({0xc0, 0x2a, 0xfa, 1}, 1);
  bench.write({0x40, 0x10, 0x18c8, 0}, Frame(4));
  bench.write({0x40, 0x32, 2, 0});
  bench.write({0x40, 0x31, 2, 0}, {0x02});
  EXPECT_EQ(bench.kinds(), Kinds(4, "bad-request"));
}

TEST(NativeMode, OnlyTheQueuesTimerMayChangeWhileFramesFlow) {
  AsixStart bench;
  bench.set({"2f 0001", "0b 0000", "2e 057b00100f", "0b 8900"});
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.set({"2e 057b00100f", "2e 05", "31 10", "32 0f"});
  EXPECT_EQ(bench.counters().violations, 4);
  EXPECT_EQ(bench.kinds(), Kinds{"bad-request"});
}

TEST(NativeMode, AQueueThatCountsInTwoKibibytesOverrunsABufferWithoutAMargin) {
  for (const bool doubled : {false, true}) {
    AsixStart bench(ax88179a_with(doubled ? "ax88179-2k-queue" : "ax88179a"));
    bench.set({"2f ff7f"});
    bench.receive(Frames(40, plain_frame(1514)), 48 * 1024);
    EXPECT_EQ(bench.kinds(), doubled ? Kinds{"rx-buffer-too-small"} : Kinds{});
  }
}

TEST(NativeMode, AJumboFrameGoesOnTopOfTheQueuesSize) {
  AsixStart bench;
  bench.set({"2f ff7f"});
  EXPECT_EQ(bench.receive(Frames(4, plain_frame(9000))).at(0).size(), 3 * 9008 + 8);
}

TEST(NativeMode, AStrippedTagGoesIntoTheDescriptor) {
  AsixStart bench;
  bench.set({"2b 10"});
  const Frame frame = plain_frame(64);
  EXPECT_EQ(slice(bench.receive({with_tag(frame, 0xa064)}).at(0), 0, 72),
            join({frame, hex("000c4000 64a00000")}));
}

unsigned free_count_of(Bench& bench) { return load_le16(bench.mac(0x57, 2), 0); }

TEST(FreeCount, OnTheAx88179aItVariesAboveAsixsThresholdUntilFramesWait) {
  AsixStart bench;
  std::set<unsigned> seen;
  for (int i = 0; i < 8; ++i) seen.insert(free_count_of(bench));
  EXPECT_GT(seen.size(), 1);
  EXPECT_EQ(*seen.begin(), 0x11ff);
  bench.device.inject(bench.now, {FaultKind::rx_hang});
  bench.receive({plain_frame(60)});
  for (int i = 0; i < 8; ++i) EXPECT_LT(free_count_of(bench), 0x11ff);
}

TEST(FreeCount, AnOddOneFallsAfterEachLinkUpWithNothingWrong) {
  for (const bool original : {true, false}) {
    Running bench({"ax88179", {original ? "ax88179" : "ax88179a", "ax88179-odd-free-count"}});
    for (int link = 0; link < 2; ++link) {
      const unsigned first = free_count_of(bench);
      std::set<unsigned> later;
      for (int i = 0; i < 8; ++i) later.insert(free_count_of(bench));
      EXPECT_GT(later.size(), 1);
      EXPECT_LT(*later.rbegin(), first);
      EXPECT_EQ(*later.begin(), original ? 0 : 0x11ff);
      bench.device.plug(bench.now, 1000);
      bench.run_for(1s);
    }
  }
}

}  // namespace
}  // namespace usbeth::emu::test
