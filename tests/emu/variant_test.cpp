#include <gmock/gmock.h>

#include "bench.hpp"

namespace usbeth::emu::test {
namespace {

using testing::HasSubstr;

Options asix_with(std::vector<std::string> variants) { return {"ax88179", std::move(variants)}; }
Options realtek_with(std::vector<std::string> variants) { return {"r8153", std::move(variants)}; }

std::string first_complaint(Bench& bench, const Frame& transfer) {
  bench.transmit(transfer);
  return bench.device.violations().empty() ? "" : describe(bench.device.violations().front());
}

// Takes all the steps, and then all but each one in turn.
void expect_each_step_needed(const Options& options,
                             const std::function<std::vector<Step>(Bench&)>& steps_of) {
  for (std::size_t skipped = 0;; ++skipped) {
    Bench bench(options);
    bench.device.set_configuration(bench.now, 1);
    const std::vector<Step> steps = steps_of(bench);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i != skipped) steps[i].take();
    }
    bench.run_for(1s);
    const std::string complaint = first_complaint(bench, bench.record(plain_frame(64)));
    if (skipped == steps.size()) {
      EXPECT_EQ(complaint, "") << options.variants.front();
      return;
    }
    EXPECT_THAT(complaint, HasSubstr(steps[skipped].named)) << options.variants.front();
  }
}

// The RTL8153A's steps as one, and then those that the variant adds.
std::vector<Step> realtek_steps(Bench& bench, std::string_view variant) {
  std::vector<Step> steps{{"missing-step", [&] { bench.bring_up(); }}};
  const auto usb = [&](const char* name, std::uint16_t address, std::uint32_t value) {
    steps.push_back({name, [=, &bench] { bench.usb(address, 2, value); }});
  };
  if (variant.starts_with("rtl8153a-")) {
    steps.push_back({"ADC", [&] { bench.pla(0xe86c, 2, 0xb000), bench.pla(0xbc06, 2, 0x01c0); }});
  } else {
    usb("0xcfd8", 0xcfd8, 0), usb("0xcbfc", 0xcbfc, 0x0fff), usb("0xd4da", 0xd4da, 500);
    usb("0xd432", 0xd432, 1875);
  }
  if (variant == "rtl8153a-2") usb("0xb428", 0xb428, 96 << 1), usb("0xb41e", 0xb41e, 3);
  if (variant == "rtl8153a-3") steps.push_back({"0xc0b0", [&] { bench.pla(0xc0b0, 1, 0); }});
  if (variant == "rtl8153c") {
    usb("SPI", 0xcbf0, 2);
    steps.push_back({"0xe820", [&] { bench.pla(0xe81c, 1, 0xc0), bench.pla(0xe820, 2, 0x100); }});
  }
  return steps;
}

TEST(Variants, EachRealtekStepNeedsItsOwnBringUp) {
  for (const char* name :
       {"rtl8153a-1", "rtl8153a-2", "rtl8153a-3", "rtl8153b-1", "rtl8153b", "rtl8153c"}) {
    expect_each_step_needed(realtek_with({name}), [&](Bench& b) { return realtek_steps(b, name); });
  }
}

TEST(Variants, TheRtl8153bAppliesAggregationSettingsOnlyWhenToldWithTheGateShut) {
  Bench bench(realtek_with({"rtl8153b"}));
  for (const Step& step : realtek_steps(bench, "rtl8153b")) step.take();
  const Frames frames(6, plain_frame(1000));
  bench.usb(0xd42e, 2, 3000 / 8);
  bench.usb(0xd432, 2, 0xffff);
  EXPECT_EQ(bench.receive(frames).size(), 6);
  bench.usb(0xd437, 1, 3);
  EXPECT_EQ(bench.receive(frames).size(), 6);
  bench.pla(0xe85a, 2, 8), bench.pla(0xe85a, 2, 0);
  EXPECT_EQ(bench.receive(frames).size(), 6) << "the request is not kept";
  bench.pla(0xe85a, 2, 8), bench.usb(0xd437, 1, 3), bench.pla(0xe85a, 2, 0);
  EXPECT_EQ(bench.receive(frames).size(), 2);
}

TEST(Variants, TheDellDockTakesNoAggregation) {
  Running bench(realtek_with({"rtl8153-tb16"}));
  const Frame frame = plain_frame(64);
  EXPECT_EQ(bench.receive({frame}).size(), 0);
  bench.usb(0xd406, 2, 0x10);
  EXPECT_EQ(bench.receive({frame}).size(), 1);
  bench.transmit(join({bench.record(frame), bench.record(frame)}));
  EXPECT_EQ(bench.kinds(), Kinds{"transfer-too-long"});
}

TEST(Patches, CodeMayNotReplaceARunningPatch) {
  Bench bench(realtek_with({"rtl8153b"}));
  bench.usb(0xe600, 4, 0x04030201), bench.usb(0xfc26, 2, 0xa000), bench.usb(0xfc48, 2, 0x0100);
  const CodePatch patch = bench.device.state().code_patches.at(0);
  EXPECT_EQ(patch.code, hex("01020304"));
  EXPECT_EQ(patch.enable, 0x0100);
  EXPECT_EQ(bench.kinds(), Kinds{});
  bench.usb(0xe600, 4, 0);
  EXPECT_EQ(bench.kinds(), Kinds{"bad-patch"});
}

TEST(Patches, APatchTakesThreeMillisecondsToStop) {
  for (const Duration pause : {2999us, 3000us}) {
    Bench bench(realtek_with({"rtl8153b"}));
    bench.usb(0xfc48, 2, 1), bench.usb(0xfc48, 2, 0);
    bench.run_for(pause);
    bench.usb(0xe600, 4, 0);
    EXPECT_EQ(bench.kinds(), pause == 3ms ? Kinds{} : Kinds{"bad-patch"});
  }
}

TEST(Patches, PhyCodeMustWaitForTheGrant) {
  for (const bool waits : {true, false}) {
    Bench bench(realtek_with({}));
    bench.pla(0xe86c, 2, 0xb000), bench.pla(0xb820, 2, 0x10);
    bench.pla(0xb800, 2);
    if (waits) bench.pla(0xb800, 2);
    bench.pla(0xe86c, 2, 0xa000);
    bench.pla(0xb436, 2, 0xb82e), bench.pla(0xb438, 2, 1);
    bench.pla(0xb436, 2, 0xa014), bench.pla(0xb438, 2, 7);
    bench.pla(0xe86c, 2, 0xb000), bench.pla(0xb820, 2, 0);
    EXPECT_EQ(bench.device.state().phy_patch, (PhyPatch{{0xb82e, 1}, {0xa014, 7}}));
    EXPECT_EQ(bench.kinds(), waits ? Kinds{} : Kinds{"bad-patch"});
  }
}

std::vector<Step> native_steps(Bench& bench) {
  std::vector<Step> steps{
      {"PHYPWR", [&] { bench.write({0x40, 0x08, 1, 0}); }},
      {"request 0x06", [&] { bench.write({0x40, 0x06, 0, 0}); }},
      {"request 0x31", [&] { bench.write({0x40, 0x31, 0, 0}, {0x02}), bench.run_for(250ms); }}};
  for (const std::string text : {"b9 02", "55 04", "54 10", "2b 00", "41 ff", "43 00", "46 00",
                                 "9e 00", "b1 00", "cc 00", "b5 a5", "b8 29", "6d 787000", "c0 40",
                                 "0e 00", "2e 057b00180f", "22 3301", "0b 8902", "b7 03"}) {
    steps.push_back({"0x" + text.substr(0, 2),
                     [&bench, text] { bench.mac(hex(text)[0], hex(text.substr(3))); }});
  }
  return steps;
}

struct Native : Bench {
  Native() : Bench(asix_with({"ax88179a"})) {
    device.set_configuration(now, 1);
    for (const Step& step : native_steps(*this)) step.take();
    run_for(1s);
  }
};

TEST(Ax88179a, NativeModeNeedsEachStep) {
  expect_each_step_needed(asix_with({"ax88179a"}), native_steps);
}

TEST(Ax88179a, DescribesFramesAsItsModeHasIt) {
  const Frames frames{plain_frame(60, broadcast_mac), Packet{.payload = 1460}.frame()};
  const auto tail = [&](Bench&& bench) {
    const Frame transfer = bench.receive(frames).at(0);
    return slice(transfer, 1584, transfer.size() - 1584);
  };
  const Frame with_dummies = hex("00883e00 00000080 3008ec05 00000080 00000000 04003006");
  EXPECT_EQ(tail(Running(asix_with({"ax88179a"}))), with_dummies);
  EXPECT_EQ(tail(Running(asix_with({"ax88179-dummies"}))), with_dummies);
  EXPECT_EQ(tail(Native()), hex("00883e00 00000000 3008ec05 00000000 0200c600 a5a5a5a5"));
}

TEST(Ax88179a, NativeRecordsAreAlignedToEightBytes) {
  Native bench;
  const Frame odd = plain_frame(65);
  const Frame whole = plain_frame(1016);
  const Frame padded = join({bench.record(odd), Frame(7)});
  EXPECT_EQ(bench.transmit(join({padded, padded})), Frames(2, odd));
  EXPECT_EQ(bench.transmit(join({words(0x100003f8, 0), whole, Frame(8)})), Frames{whole});
  EXPECT_EQ(bench.transmit(join({words(0x300003f8, 0xa0640000), whole, Frame(8)})),
            Frames{with_tag(whole, 0xa064)});
  const Frame large = Packet{.payload = 3002, .checksum = Checksum::seed}.frame();
  EXPECT_EQ(bench.transmit(join({words(3056, 1460), large})).size(), 3);
  EXPECT_EQ(bench.kinds(), Kinds{});

  bench.transmit(bench.record(odd));
  bench.transmit(join({bench.record(odd), Frame(3), padded}));
  Frame too_long;
  for (int i = 0; i < 17; ++i) too_long = join({too_long, bench.record(whole)});
  bench.transmit(join({too_long, padded}));
  EXPECT_EQ(bench.kinds(), (Kinds{"bad-padding", "misaligned-record", "transfer-too-long"}));
}

TEST(Ax88179a, LegacyModeTakesOneRecordAndStallsTheEfuseRead) {
  Running bench(asix_with({"ax88179a"}));
  EXPECT_EQ(bench.mac(0x05, 1), hex("60"));
  EXPECT_EQ(bench.read({0xc0, 5, 0, 64}, 64), Frame{});
  const Frame record = bench.record(plain_frame(64));
  EXPECT_EQ(first_complaint(bench, record), "");
  EXPECT_THAT(first_complaint(bench, join({record, record})), HasSubstr("legacy mode"));
}

TEST(Ax88179a, NcmBlocksCarryFramesBothWays) {
  Bench bench(asix_with({"ax88179a"}));
  bench.device.set_configuration(bench.now, 2);
  bench.device.set_alt_setting(bench.now, 1, 1);
  bench.run_for(1s);
  const Frames frames{plain_frame(61, broadcast_mac), plain_frame(60, broadcast_mac)};
  Frame block = bench.receive(frames).at(0);
  EXPECT_EQ(block, join({hex("4e434d48 0c00 0000 9c00 8800"), frames[0], hex("a5a5a5"), frames[1],
                         hex("4e434d30 1400 0000 0c003d00 4c003c00 00000000")}));
  EXPECT_EQ(bench.transmit(block), frames);
  store_le16(block, 0x88 + 6, 0x88);
  EXPECT_THAT(first_complaint(bench, block), HasSubstr("malformed NCM block"));
}

TEST(Behaviours, TheFcsGoesAfterTheFirstUse) {
  Running bench(asix_with({"ax88179-fcs-at-first"}));
  const auto length = [&] {
    return bench.frames_in(bench.receive({plain_frame(60)})[0])[0].size();
  };
  EXPECT_EQ(length(), 64);
  bench.mac(0x26, hex("0000"));
  bench.bring_up();
  EXPECT_EQ(length(), 60);
}

TEST(Behaviours, LinkBitsStickOrLag) {
  Running stuck(asix_with({"ax88179-stuck-link"}));
  stuck.device.submit_in(0, stuck.interrupt, 8);
  stuck.run_for(1s);
  EXPECT_EQ(slice(stuck.finished.at(0).data, 0, 6), hex("a1 00 08 00 6d79"));

  Running lagging(asix_with({"ax88179-lagging-link"}));
  lagging.device.plug(lagging.now, 1000);
  lagging.run_for(200ms);
  EXPECT_EQ(lagging.mii(0x11) & 0x400, 0);
  lagging.run_for(1s);
  EXPECT_EQ(lagging.mii(0x11) & 0x400, 0x400);
}

TEST(Behaviours, TheReceiveBitDropsAfterLinkUpWithoutBlame) {
  Running bench(asix_with({"ax88179-drops-rx-enable"}));
  bench.device.plug(bench.now, 1000);
  bench.run_for(200ms);
  bench.run_for(1s);
  EXPECT_EQ(bench.mac(0x22, 2), hex("3b00"));
  bench.queue_in();
  for (int i = 0; i < 4; ++i) bench.far_end.push(plain_frame(60)), bench.run_for(1s);
  EXPECT_EQ(bench.counters().drops.rx_stopped, 4);
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST(Behaviours, TransmissionStallsWithoutTheFifoCheck) {
  for (const bool careful : {false, true}) {
    Running bench(asix_with({"ax88179-tx-stall"}));
    if (careful) bench.mac(0x54, hex("5234")), bench.read({0xc0, 0x81, 0x8c, 0}, 4);
    for (int i = 0; i < 400; ++i) bench.transmit(bench.record(plain_frame(1392)));
    EXPECT_EQ(bench.counters().tx_frames, careful ? 400 : 350);
  }
}

TEST(Behaviours, AddressesAndSlowLinks) {
  EXPECT_EQ(Bench(asix_with({"blank-mac"})).mac(0x10, 6), Frame(6));
  EXPECT_EQ(Bench(asix_with({"ax88179-default-mac"})).mac(0x10, 6), hex("000ec6817901"));
  Bench bench(realtek_with({"blank-mac", "slow-link"}));
  EXPECT_EQ(bench.pla(0xd000, 4), 0);
  bench.run_for(5s);
  EXPECT_EQ(bench.device.link_speed(), 0);
  bench.run_for(1s);
  EXPECT_EQ(bench.device.link_speed(), 1000);
}

TEST(Behaviours, EachBrokenOffloadBreaksThatOneAlone) {
  const auto results = [](const Options& options) {
    Running bench(options);
    const Frame small = Packet{.checksum = Checksum::seed}.frame();
    const Frame large = Packet{.payload = 3001, .checksum = Checksum::seed}.frame();
    const bool asix = bench.is_asix;
    return std::vector{
        bench.transmit(join({asix ? words(154, 0) : words(0xc000009a, 0x60440000), small})),
        bench.transmit(join({asix ? words(3055, 1460) : words(0xd0880bef, 0x0b680000), large})),
        bench.receive({small})};
  };
  const std::array names{"broken-tx-checksum", "broken-tso", "broken-rx-checksum"};
  for (const char* chip : {"ax88179", "r8153"}) {
    const auto sound = results({chip});
    for (std::size_t broken = 0; broken < names.size(); ++broken) {
      const auto found = results({chip, {names[broken]}});
      for (std::size_t i = 0; i < names.size(); ++i) {
        EXPECT_EQ(found[i] != sound[i], i == broken) << chip << ' ' << names[broken] << ' ' << i;
      }
    }
  }
}

TEST(ChipState, ShowsForcedModesFlowControlAndEee) {
  for (const char* chip : {"ax88179", "r8153"}) {
    Running bench({chip});
    const ChipState before = bench.device.state();
    EXPECT_TRUE(before.sends_pause && before.obeys_pause && before.full_duplex && !before.forced);
    EXPECT_EQ(before.eee_advertisement, 6);
    if (bench.is_asix) {
      bench.mii(13, 7), bench.mii(14, 60), bench.mii(13, 0x4007), bench.mii(14, 0);
    } else {
      bench.pla(0xb5d0, 2, 0);
    }
    bench.mii(0, 0x2000);
    bench.run_for(1s);
    const ChipState after = bench.device.state();
    EXPECT_TRUE(!after.sends_pause && !after.obeys_pause && !after.full_duplex && after.forced);
    EXPECT_EQ(after.speed, 100);
    EXPECT_EQ(after.eee_advertisement, 0);
  }
}

}  // namespace
}  // namespace usbeth::emu::test
