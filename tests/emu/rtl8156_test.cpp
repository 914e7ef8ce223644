#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "bench.hpp"
#include "usbeth/error.hpp"

namespace usbeth::emu::test {
namespace {

Options rtl8156_with(std::vector<std::string> variants) { return {"r8156", std::move(variants)}; }

class Rtl8156 : public testing::TestWithParam<const char*>, protected Running {
 protected:
  Rtl8156() : Running(rtl8156_with({GetParam()})) {}
};
INSTANTIATE_TEST_SUITE_P(, Rtl8156, testing::Values("rtl8156", "rtl8156a"));

TEST(Rtl8156Options, TheChipAndItsBehavioursChooseTheSilicon) {
  const auto version = [](const Options& options) { return Bench(options).pla(0xe612, 2); };
  EXPECT_EQ(version({"R8156"}), 0x7410U);
  EXPECT_EQ(version({"rtl8156", {"rtl8156a"}}), 0x7030U);
  EXPECT_EQ(version({"r8153", {"rtl8156a-1"}}), 0x7020U);
  EXPECT_EQ(version({"", {"rtl8156-flash"}}), 0x7410U);
  EXPECT_EQ(version(rtl8156_with({"rtl8157"})), 0x1030U);
  EXPECT_THROW(validate(rtl8156_with({"rtl8153b"})), UsageError);
  EXPECT_THROW(validate(rtl8156_with({"rtl8156a", "rtl8156-flash"})), UsageError);
  EXPECT_THROW(validate({"r8153", {"rtl8156-phy-held"}}), UsageError);
}

TEST_P(Rtl8156, EachEssentialStepIsMissedByName) {
  for (std::size_t skipped = 0; skipped < steps().size(); ++skipped) {
    const std::string name = steps()[skipped].named;
    Bench bench(rtl8156_with({GetParam()}));
    bench.bring_up(skipped);
    bench.queue_in();
    for (int i = 0; i < 4; ++i) bench.far_end.push(plain_frame(60)), bench.run_for(1s);
    ASSERT_EQ(bench.kinds(), Kinds{"missing-step"}) << name;
    EXPECT_THAT(bench.device.violations()[0].message,
                testing::HasSubstr(name == "0xc011" ? "bit 11" : name));
  }
}

TEST_P(Rtl8156, Links2500OnlyIfBothEndsOfferIt) {
  EXPECT_EQ(pla(0xe908, 2), 0x0463U);
  EXPECT_EQ(phy(0xa5d6), 0x0020);
  EXPECT_EQ(mii(10), 0x3800);
  device.plug(now, 1000), run_for(1s);
  EXPECT_EQ(pla(0xe908, 2), 0x0073U);
  EXPECT_EQ(phy(0xa5d6), 0);
  phy(0xa5d4, 0x20), device.plug(now, 2500), run_for(1s);
  EXPECT_EQ(device.link_speed(), 1000U);
}

TEST_P(Rtl8156, KeepsTheWireFullAndQueuesAMillisecond) {
  const Frame frame = plain_frame(1514);
  for (int i = 0; i < 400; ++i) queue_out(record(frame));
  run_for(1ms);
  EXPECT_EQ(counters().tx_frames, 203U);
  receive(Frames(250, frame));
  EXPECT_EQ(counters().rx_frames, 203U);
  EXPECT_EQ(kinds(), Kinds{});
}

TEST_P(Rtl8156, CarriesTheLargestFramesThatLinuxAllows) {
  const std::uint32_t largest = device.state().silicon == "rtl8156" ? 16380 : 15356;
  const Frame frame = plain_frame(largest);
  pla(0xc016, 2, largest + 4);
  EXPECT_EQ(frames_in(receive({frame}).at(0)), Frames{frame});
  EXPECT_EQ(transmit(record(frame)), Frames{frame});
  transmit(record(plain_frame(largest + 1)));
  EXPECT_EQ(kinds(), Kinds{"frame-too-long"});
}

TEST_P(Rtl8156, StripsTagsOnlyByItsOwnRegister) {
  const Frame frame = plain_frame(60);
  pla(0xe854, 2, 0x41);
  EXPECT_EQ(frames_in(receive({with_tag(frame, 5)}).at(0)), Frames{with_tag(frame, 5)});
  pla(0xc012, 2, 0xc0);
  EXPECT_EQ(frames_in(receive({with_tag(frame, 5)}).at(0)), Frames{frame});
  pla(0xc012, 2, 0x80);
  EXPECT_EQ(receive({frame}), Frames{});
}

TEST_P(Rtl8156, AppliesAggregationOnlyWithTheReceiverEnabledAndTheGateShut) {
  const auto transfers_after = [&](std::uint32_t command, std::uint32_t gate) {
    pla(0xe85a, 2, gate), pla(0xe813, 1, command), usb(0xd437, 1, 3);
    pla(0xe813, 1, 0x0c), pla(0xe85a, 2, 0);
    return receive(Frames(12, plain_frame(1514))).size();
  };
  usb(0xd432, 2, 0xffff);
  EXPECT_EQ(transfers_after(0x04, 8), 3U);
  EXPECT_EQ(transfers_after(0x0c, 0), 3U);
  EXPECT_EQ(transfers_after(0x0c, 8), 1U);
}

TEST_P(Rtl8156, NcmLinksAt2500AndCarriesFrames) {
  Bench bench(rtl8156_with({GetParam()}));
  for (const auto& [number, size] : {std::pair{0, 57U}, {1, 104U}, {2, 98U}}) {
    EXPECT_EQ(bench.read({0x80, 6, static_cast<std::uint16_t>(0x200 + number), 0}, 255).size(),
              size);
  }
  bench.device.set_configuration(bench.now, 2);
  bench.device.set_alt_setting(bench.now, 1, 1);
  EXPECT_EQ(bench.read({0xa1, 0x87}, 2), hex("ee05"));
  EXPECT_EQ(bench.write({0x21, 0x88}, hex("ef05")), UsbStatus::stall);
  EXPECT_EQ(bench.write({0x21, 0x82}, hex("020000000001")), UsbStatus::ok);
  bench.run_for(1s);
  bench.device.submit_in(0, bench.interrupt, 16);
  bench.run_for(1ms);
  EXPECT_EQ(bench.finished.at(0).data, hex("a12a0000 00000800 00f90295 00f90295"));
  const Frames frames{plain_frame(1518), plain_frame(60)};
  EXPECT_EQ(bench.transmit(bench.receive(frames).at(0)), frames);
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST_P(Rtl8156, AHeldPhyMakesNoLinkUntilItIsReleased) {
  Running bench(rtl8156_with({GetParam(), "rtl8156-phy-held"}));
  EXPECT_EQ(bench.phy(0xa420), 2);
  EXPECT_EQ(bench.device.link_speed(), 0U);
  bench.transmit(bench.record(plain_frame(60)));
  EXPECT_EQ(bench.kinds(), Kinds{"missing-step"});
  bench.phy(0xa468, 0);
  EXPECT_EQ(bench.phy(0xa420), device.state().silicon == "rtl8156" ? 2 : 3);
  bench.phy(0xa466, 0), bench.run_for(1s);
  EXPECT_EQ(bench.device.link_speed(), 2500U);
}

TEST(Rtl8156Flash, MustBeWaitedFor) {
  for (const int looks : {2, 3}) {
    Bench bench(rtl8156_with({"rtl8156-flash"}));
    EXPECT_EQ(bench.pla(0xd3ae, 2), 2U);
    for (int i = 1; i <= looks; ++i) EXPECT_EQ(bench.usb(0xd284, 2), i == 3 ? 4U : 0U);
    bench.bring_up();
    EXPECT_EQ(bench.kinds(), looks == 3 ? Kinds{} : Kinds{"missing-step"});
    EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))).empty(), looks != 3);
  }
}

TEST(Rtl8153d, IsAGigabitRtl8156bWithoutItsMultigigRegister) {
  Running bench(rtl8156_with({"rtl8153d"}));
  EXPECT_EQ(bench.device.link_speed(), 1000U);
  EXPECT_EQ(bench.receive({plain_frame(60)}).size(), 1U);
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.phy(0xa5d4);
  EXPECT_EQ(bench.kinds(), Kinds{"reserved-register"});
}

TEST(Rtl8156a, IsResetThroughItsBufferAndNotByTheResetBit) {
  Running bench(rtl8156_with({"rtl8156a"}));
  bench.far_end.push(plain_frame(60)), bench.run_for(1ms);
  bench.pla(0xe813, 1, 0x10);
  EXPECT_EQ(bench.counters().drops.rx_flushed, 0U);
  bench.usb(0xd4b0, 1, 2);
  EXPECT_EQ(bench.counters().drops.rx_flushed, 1U);
}

TEST(Rtl8156a, FlowControlSticksIfItIsDisabledDuringAPause) {
  const auto still_pauses = [](std::size_t frames, bool zeroes_levels, Duration task_stop) {
    Running bench(rtl8156_with({"rtl8156a"}));
    bench.usb(0xd4e8, 2, 2);
    while (frames-- != 0) bench.far_end.push(plain_frame(1514));
    bench.run_for(1ms);
    if (zeroes_levels) bench.pla(0xc0a6, 2, 0), bench.pla(0xc0aa, 2, 0);
    bench.pla(0xe85a, 2, 8), bench.run_for(1ms), bench.reset_mac();
    bench.pla(0xc0a6, 2, 512), bench.pla(0xc0aa, 2, 1024);
    bench.usb(0xd4e8, 2, 0), bench.run_for(task_stop);
    bench.usb(0xd4e8, 2, 2);
    return bench.device.state().sends_pause;
  };
  EXPECT_TRUE(still_pauses(15, false, 0ms));
  EXPECT_FALSE(still_pauses(30, false, 1ms));
  EXPECT_FALSE(still_pauses(30, true, 900us));
  EXPECT_TRUE(still_pauses(30, true, 1ms));
}

TEST(Rtl8156Patch, DataOutsideTheHandshakeIsToldFromTuning) {
  Bench bench(rtl8156_with({"rtl8156a"}));
  bench.phy(0xa436, 0x801e), bench.phy(0xa438, 2);
  bench.phy(0xa436, 0x8600), bench.phy(0xa438, 7), bench.phy(0xa438, 8);
  EXPECT_EQ(bench.device.state().phy_data, (PhyPatch{{0x8600, 7}, {0x8600, 8}}));
  EXPECT_EQ(bench.device.state().phy_patch_version, 2);
}

TEST(Rtl8156Patch, TheScriptIsReplayedOnlyByTheRules) {
  enum Mistake { none, no_grant, unprepared, no_wait, stale_window, no_marker };
  const Frame first = hex("6ce800a0 36b41e80 ffffffff");
  const Frame second = hex("38b42100 ffffffff");
  for (const Mistake mistake : {none, no_grant, unprepared, no_wait, stale_window, no_marker}) {
    Bench bench(rtl8156_with({}));
    bench.phy(0xb820, 0x10), bench.phy(0xb800);
    if (mistake != no_grant) bench.phy(0xb800);
    for (const Frame& piece : {first, second}) {
      if (mistake != unprepared || piece == first) bench.usb(0xd284, 2, 0x44);
      bench.write({0x40, 5, 0x9a00, 0xff}, mistake == no_marker ? slice(piece, 0, 4) : piece);
      bench.pla(0xdc6a, 2, 0x10);
      EXPECT_EQ(bench.pla(0xdc6a, 2), 0x10U);
      if (mistake != no_wait) bench.pla(0xdc6a, 2);
    }
    mistake == stale_window ? bench.pla(0xb820, 2, 0) : bench.phy(0xb820, 0);
    EXPECT_EQ(bench.kinds(), mistake == none ? Kinds{} : Kinds{"bad-patch"}) << mistake;
    if (mistake != none) continue;
    EXPECT_EQ(bench.device.state().phy_patch_version, 0x21);
    EXPECT_EQ(bench.device.state().phy_script, join({first, second}));
  }
}

}  // namespace
}  // namespace usbeth::emu::test
