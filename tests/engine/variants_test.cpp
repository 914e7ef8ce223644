#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

#include "drivers/families.hpp"
#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

struct VariantCase {
  std::vector<std::string> variants;
  std::string name;
  std::string mode = "vendor";
  bool aggregates_tx = true;
  bool aggregates_rx = true;
  UsbSpeed usb = UsbSpeed::super;

  emu::Options adapter() const {
    const char* realtek = variants[0] >= "rtl8156" ? "r8156" : "r8153";
    return {.chip = variants[0].starts_with("rtl") ? realtek : "ax88179",
            .variants = variants,
            .usb = usb};
  }
  std::string title() const {
    std::string text = mode + "_" + std::string(name_of(usb));
    for (const std::string& variant : variants) text += "_" + variant;
    std::ranges::replace(text, '-', '_');
    return text;
  }
};

std::ostream& operator<<(std::ostream& out, const VariantCase& each) { return out << each.title(); }

ChipIdentity identity_of(const emu::Options& adapter) {
  emu::Simulation simulation(adapter);
  const ChipFamily& family = drivers::find_family(adapter.chip);
  EXPECT_EQ(std::ranges::count(family.ids, simulation.device().info().id), 1);
  ChipIdentity identity = family.identify(*simulation.open(simulation.loop()));
  EXPECT_TRUE(simulation.writes().empty());
  return identity;
}

class Variant : public testing::TestWithParam<VariantCase> {
 protected:
  bool link_becomes(bool up) {
    return harness.simulation.run_until([&] { return harness.engine->link().up == up; }, 15s);
  }

  // The pause lets a chip that loses a setting after link-up do so, and the driver notice.
  void wait_for_link() {
    ASSERT_TRUE(link_becomes(true));
    harness.simulation.run_for(2s);
  }

  void check_lengths(std::size_t step, std::size_t burst) {
    std::vector<Frame> frames;
    std::vector<Frame> delivered;
    for (std::size_t length = 60; length <= 1518; length += step) {
      frames.push_back(packets::raw_frame(length));
      delivered.push_back(packets::tap_packet(frames.back()));
      harness.send(delivered.back());
      harness.simulation.far_end().push(frames.back());
      if (frames.size() % burst == 0) harness.simulation.run_for(2ms);
    }
    EXPECT_TRUE(harness.on_wire() == frames) << burst;
    EXPECT_TRUE(harness.at_tap() == delivered) << burst;
  }

  void check_offloads() {
    for (const bool ipv6 : {false, true}) {
      for (const unsigned payload : {900U, 2801U, 65000U}) {
        const packets::Spec spec{.ipv6 = ipv6, .flags = 0x18, .payload = payload};
        const auto segments = packets::segments_of(spec, 1400);
        harness.send(packets::tap_packet(spec, 1400));
        EXPECT_TRUE(harness.on_wire() == segments) << ipv6 << " " << payload;
      }
    }
    // Only frames whose checksums the chip has verified are merged.
    auto frames = packets::segments_of({.id = 0, .sequence = 0, .payload = 300}, 100);
    frames[2].back() ^= 1;
    for (const Frame& frame : frames) harness.simulation.far_end().push(frame);
    const auto received = harness.at_tap();
    ASSERT_EQ(received.size(), 2U);
    EXPECT_EQ(received.back(), packets::tap_packet(frames[2]));
  }

  // As the stack hands over forwarded, bridged and raw frames: with no checksum left to finish.
  void check_finished_frames_stay_as_they_are() {
    for (unsigned kind = 0; kind < 8; ++kind) {
      const packets::Spec spec{.ipv6 = (kind & 1) != 0,
                               .udp = (kind & 2) != 0,
                               .tagged = (kind & 4) != 0,
                               .payload = 99};
      std::vector frames(4, packets::frame_of(spec));
      frames[1].back() ^= 1;
      frames[2][spec.transport() - 1] ^= 1;  // the destination, which both checksums cover
      store_be16(frames[3], spec.transport() + (spec.udp ? 6 : 16), 0);
      for (const Frame& frame : frames) harness.send(packets::tap_packet(frame));
      EXPECT_TRUE(std::ranges::is_permutation(harness.on_wire(), frames)) << kind;
    }
  }

  // A bridged guest leaves its TCP or UDP checksum to be finished, which must not repair the rest.
  void check_damage_outlasts_an_offload() {
    constexpr std::size_t ttl = 14 + 8, ip_checksum = 14 + 10, destination = 14 + 18;
    const packets::Spec spec{.udp = true, .payload = 99};
    const auto expect_kept = [&](auto damage) {
      Frame packet = packets::tap_packet(spec), expected = packets::frame_of(spec);
      damage(MutableBytes(packet).subspan(sizeof(net::VirtioHeader)));
      damage(expected);
      harness.send(packet);
      EXPECT_EQ(harness.on_wire(), std::vector<Frame>{expected});
    };
    expect_kept([&](MutableBytes frame) { frame[ttl] ^= 1; });
    expect_kept([&](MutableBytes frame) {
      store_be16(frame, destination, load_be16(frame, destination) + 1U);
      store_be16(frame, ip_checksum, load_be16(frame, ip_checksum) - 1U);
    });
  }

  void check_jumbo_frames() {
    const unsigned mtu = harness.engine->traits().max_mtu;
    harness.engine->configure({.address = Harness::address, .mtu = mtu});
    const std::vector frames(12, packets::raw_frame(mtu + 14));
    for (const Frame& frame : frames) {
      harness.send(packets::tap_packet(frame));
      harness.simulation.far_end().push(frame);
    }
    EXPECT_TRUE(harness.on_wire() == frames);
    EXPECT_TRUE(harness.at_tap() == std::vector(12, packets::tap_packet(frames[0])));
    harness.engine->configure({Harness::address});
  }

  Harness harness{GetParam().adapter(),
                  {.chip = {.legacy_mode = GetParam().mode == "legacy"}},
                  Harness::unstarted};
};

const auto variant_cases = std::to_array<VariantCase>({
    {{"rtl8153a-1", "rtl8153-rebadged"}, "RTL8153A"},
    {{"rtl8153a-2"}, "RTL8153A"},
    {{"rtl8153a-2"}, "RTL8153A", "vendor", true, true, UsbSpeed::high},
    {{"rtl8153a-3", "blank-mac"}, "RTL8153A"},
    {{"rtl8153a", "rtl8153-tb16"}, "RTL8153A in a Dell TB16 dock", "vendor", false, false},
    {{"rtl8153b-1"}, "RTL8153B"},
    {{"rtl8153b", "slow-link"}, "RTL8153B"},
    {{"rtl8153b"}, "RTL8153B", "vendor", true, true, UsbSpeed::high},
    {{"rtl8153c"}, "RTL8153C"},
    {{"rtl8156"}, "RTL8156B"},
    {{"rtl8156", "rtl8156-flash", "rtl8156-phy-held"},
     "RTL8156B",
     "vendor",
     true,
     true,
     UsbSpeed::high},
    {{"rtl8156a", "rtl8156-phy-held"}, "RTL8156"},
    {{"rtl8156a-1"}, "RTL8156"},
    {{"rtl8156b-1"}, "RTL8156B"},
    {{"rtl8153d"}, "RTL8156B (gigabit)"},
    {{"ax88179", "ax88179-rebadged", "ax88179-tx-stall", "ax88179-default-mac"}, "AX88179"},
    {{"ax88179", "ax88179-fcs", "ax88179-dummies", "slow-link", "blank-mac"}, "AX88179"},
    {{"ax88179", "ax88179-fcs-at-first", "ax88179-lagging-link"}, "AX88179"},
    {{"ax88179", "ax88179-stuck-link", "ax88179-drops-rx-enable"}, "AX88179"},
    {{"ax88178a"}, "AX88178A", "vendor", true, true, UsbSpeed::high},
    {{"ax88179a"}, "AX88179A", "native"},
    {{"ax88179a", "ax88179-fcs", "slow-link", "blank-mac"},
     "AX88179A",
     "native",
     true,
     true,
     UsbSpeed::high},
    {{"ax88179b", "ax88179-stuck-link", "ax88179-drops-rx-enable"}, "AX88179B", "native"},
    {{"ax88179a", "ax88179-lagging-link"}, "AX88179A", "legacy", false},
    {{"ax88179b", "ax88179-stuck-link", "ax88179-drops-rx-enable"}, "AX88179B", "legacy", false},
});

INSTANTIATE_TEST_SUITE_P(Chips, Variant, testing::ValuesIn(variant_cases),
                         [](const auto& test) { return test.param.title(); });

TEST_P(Variant, IsNamedAndCarriesTrafficThroughLinkChangesAndAnUnplug) {
  const VariantCase& variant = GetParam();
  const ChipIdentity identity = identity_of(variant.adapter());
  EXPECT_EQ(identity.name, variant.name);
  EXPECT_TRUE(identity.supported);

  harness.start();
  const emu::Device& device = harness.simulation.device();
  const bool blank = variant.variants.back().ends_with("-mac");
  EXPECT_EQ(harness.engine->chip_address(),
            blank ? std::nullopt : std::optional(device.factory_mac()));
  wait_for_link();
  EXPECT_EQ(device.state().mode, variant.mode);

  check_lengths(3, 20);
  const Counters counters = harness.engine->counters();
  EXPECT_EQ(counters.tx.records > counters.tx.urbs, variant.aggregates_tx);
  EXPECT_EQ(counters.rx.frames > counters.rx.urbs, variant.aggregates_rx);
  check_lengths(4, 1);  // among them, those that fill a USB packet exactly
  check_offloads();
  check_finished_frames_stay_as_they_are();
  check_damage_outlasts_an_offload();
  check_jumbo_frames();

  const bool fast = variant.variants[0].starts_with("rtl8156") && variant.usb == UsbSpeed::super;
  EXPECT_EQ(harness.engine->link().mbit, fast ? 2500U : 1000U);
  EXPECT_EQ(identity.top_mbit, fast ? 2500U : 1000U);
  for (const unsigned speed : {100U, 10U, 1000U}) {
    harness.simulation.unplug();
    ASSERT_TRUE(link_becomes(false));
    harness.simulation.plug(speed);
    wait_for_link();
    EXPECT_EQ(harness.engine->link(), (LinkState{true, speed, true}));
    EXPECT_TRUE(harness.carries_traffic()) << speed;
  }
  EXPECT_EQ(harness.engine->counters().recoveries, 0U);

  harness.simulation.inject(emu::FaultKind::unplug);
  ASSERT_TRUE(link_becomes(false));
  wait_for_link();
  check_lengths(97, 5);
  EXPECT_EQ(harness.engine->counters().rx.bad_frame, 0U);

  harness.engine.reset();
  for (int i = 0; i < 60; ++i) harness.simulation.far_end().push(packets::raw_frame(1514));
  const std::uint64_t pauses = device.counters().pause_frames;
  harness.simulation.run_for(1s);
  EXPECT_EQ(device.counters().pause_frames, pauses) << "the receiver still runs";
  EXPECT_NE(device.state().mode, "native");
}

TEST(LaterChips, RecoverFromHangsAndFromAPhyThatIsOff) {
  using enum emu::FaultKind;
  for (const VariantCase& chip : std::to_array<VariantCase>(
           {{{"rtl8153b"}}, {{"rtl8156a"}}, {{"ax88179a"}}, {{"ax88179a"}, "", "legacy"}})) {
    Harness harness(chip.adapter(), {.chip = {.legacy_mode = chip.mode == "legacy"}});
    harness.hear_neighbour();
    std::uint64_t recoveries = 0;
    for (const emu::FaultKind kind : {rx_hang, tx_hang, phy_off}) {
      SCOPED_TRACE(chip.title() + " " + std::string(name_of(kind)));
      harness.simulation.inject(kind);
      EXPECT_FALSE(harness.carries_traffic());
      harness.simulation.run_for(15s);
      EXPECT_TRUE(harness.carries_traffic());
      EXPECT_EQ(harness.engine->counters().recoveries, ++recoveries);
    }
  }
}

TEST(LinkOptions, ReachThePhyAndAreWithdrawnAtTheEnd) {
  const auto rows = std::to_array<std::tuple<LinkOptions, LinkState, bool>>({
      {{.mbit = 100}, {true, 100, true}, false},
      {{.full_duplex = false}, {true, 100, false}, false},
      {{1000, true}, {true, 1000, true}, false},
      {{100, true}, {true, 100, true}, true},
      {{10, false}, {true, 10, false}, true},
      {{.eee = true}, {true, 1000, true}, false},
  });
  for (const VariantCase& chip : std::to_array<VariantCase>({{{"rtl8153a"}},
                                                             {{"rtl8153b"}},
                                                             {{"ax88179"}},
                                                             {{"ax88179a"}},
                                                             {{"ax88179a"}, "", "legacy"}})) {
    for (const auto& [wanted, link, forced] : rows) {
      SCOPED_TRACE(chip.title() + " at " + std::to_string(link.mbit) + (forced ? ", forced" : ""));
      Harness harness(chip.adapter(),
                      {.chip = {.link = wanted, .legacy_mode = chip.mode == "legacy"}});
      EXPECT_EQ(harness.engine->link(), link);
      EXPECT_TRUE(harness.carries_traffic());
      const emu::ChipState state = harness.simulation.device().state();
      EXPECT_EQ((LinkState{true, state.speed, state.full_duplex}), link);
      EXPECT_EQ(state.forced, forced);
      EXPECT_EQ(state.eee_advertisement, wanted.eee ? 6 : 0);

      harness.engine.reset();
      // From the writes, as a PHY that is off by now reads 0.
      std::map<unsigned, std::uint64_t> last;
      for (const emu::RegisterWrite& write : harness.simulation.writes()) {
        if (write.space == "phy") last[write.address] = write.value;
      }
      const bool realtek = chip.adapter().chip == "r8153";
      EXPECT_EQ(last[realtek ? 0xa400 : 0], 0x1200U);
      EXPECT_EQ(last[realtek ? 0xa408 : 4] & 0x01e0, 0x01e0U);
      EXPECT_EQ(last[realtek ? 0xa412 : 9], 0x0200U);
      EXPECT_EQ(harness.simulation.device().state().eee_advertisement, 0);
    }
  }
}

TEST(LinkOptions, CanHoldAnRtl8156BelowItsTopSpeedUntilTheEnd) {
  const auto rows = std::to_array<std::pair<LinkOptions, LinkState>>({
      {{.mbit = 2500, .full_duplex = true}, {true, 2500, true}},
      {{.eee = true}, {true, 2500, true}},
      {{.mbit = 1000}, {true, 1000, true}},
      {{.modes = all_link_modes}, {true, 1000, true}},
      {{.modes = mode_2500}, {true, 2500, true}},
      {{10, false}, {true, 10, false}},
  });
  for (const char* silicon : {"rtl8156", "rtl8156a"}) {
    for (const auto& [wanted, link] : rows) {
      SCOPED_TRACE(testing::Message() << silicon << " at " << link.mbit);
      Harness harness({.chip = "r8156", .variants = {silicon}}, {.chip = {.link = wanted}});
      EXPECT_EQ(harness.engine->link(), link);
      EXPECT_TRUE(harness.carries_traffic());
      harness.engine.reset();
      harness.simulation.run_for(1s);
      EXPECT_EQ(harness.simulation.device().state().speed, 2500U);
    }
  }
}

TEST(Rtl8156, BehindAnRtl8153sIdIsKnownAndDrivenAtFullSpeed) {
  const emu::Options adapter{.chip = "r8153", .variants = {"rtl8156", "rtl8153-rebadged"}};
  EXPECT_EQ(identity_of(adapter).family, "r8156");
  Harness harness(adapter);
  EXPECT_EQ(harness.engine->link().mbit, 2500U);
  EXPECT_EQ(harness.engine->traits().max_mtu, 12266U);
  EXPECT_TRUE(harness.carries_traffic());
}

TEST(Rtl8156, ItsOwnFirmwareGetsBackWhatItNeedsForCdc) {
  emu::Simulation simulation({.variants = {"rtl8156a"}});
  const auto transport = simulation.open(simulation.loop());
  const auto settings = [&] {
    std::array<std::uint8_t, 20> found{};
    std::size_t at = 0;
    for (const ControlRequest request : std::to_array<ControlRequest>({{5, 0xd268, 0},
                                                                       {5, 0xd328, 0},
                                                                       {5, 0xcfec, 0},
                                                                       {5, 0xc0a4, 0x100},
                                                                       {5, 0xc0a8, 0x100}})) {
      transport->read(request, MutableBytes(found).subspan(std::exchange(at, at + 4), 4));
    }
    return found;
  };
  const auto before = settings();
  const auto chip = drivers::find_family("r8156").make(*transport, {});
  for (int starts = 0; starts < 2; ++starts) chip->start();
  chip->configure({Harness::address});
  EXPECT_NE(settings(), before);
  chip->stop();
  EXPECT_EQ(settings(), before);
}

TEST(Rtl8156, ItsMtuIsHeldToWhatSmallUrbsCarry) {
  Harness harness({.chip = "r8156"}, {.chip = {.rx_urb_size = 10240}});
  EXPECT_EQ(harness.engine->traits().max_mtu, 9216U);
  harness.engine->configure({.address = Harness::address, .mtu = 9216});
  for (int i = 0; i < 5; ++i) harness.simulation.far_end().push(packets::raw_frame(9230));
  EXPECT_EQ(harness.at_tap().size(), 5U);
}

TEST(OtherChips, AreNamedAndLeftAlone) {
  for (const VariantCase& other : std::to_array<VariantCase>({
           {{"rtl8152"}, "RTL8152B"},
           {{"rtl8157"}, "RTL8157"},
           {{"rtl8153-unknown"}, "unknown Realtek chip"},
           {{"ax88772d"}, "AX88772D/E"},
           {{"ax88279"}, "AX88279"},
       })) {
    const ChipIdentity identity = identity_of(other.adapter());
    EXPECT_EQ(identity.name, other.name);
    EXPECT_FALSE(identity.supported) << other;
  }
}

}  // namespace
}  // namespace usbeth::engine
