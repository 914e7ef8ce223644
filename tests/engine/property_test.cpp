// Random traffic from fixed seeds, through a driver and its emulator.
#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <random>

#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

class Properties : public testing::TestWithParam<std::tuple<std::string, unsigned>> {
 protected:
  std::size_t between(std::size_t least, std::size_t most) {
    return least + random_() % (most - least + 1);
  }

  // The next super-frame of one of a few flows, each of a kind of its own.
  packets::Spec next_spec() {
    const std::size_t flow = between(0, 7);
    const bool udp = (flow & 2) != 0;
    segment_ = between(20, 1400);
    packets::Spec spec{.ipv6 = (flow & 1) != 0,
                       .udp = udp,
                       .tagged = (flow & 4) != 0,
                       .id = static_cast<std::uint16_t>(random_()),
                       .sequence = sequences_[flow],
                       .flags = static_cast<std::uint8_t>(between(0, 1) == 0 ? 0x10 : 0x18),
                       .payload = between(0, 12) * segment_ + between(18, segment_)};
    sequences_[flow] += static_cast<std::uint32_t>(spec.payload + between(0, 1) * between(0, 1));
    return spec;
  }

  // Order is kept within a flow, and not between flows.
  static std::map<std::uint32_t, std::vector<Frame>> by_flow(const std::vector<Frame>& frames) {
    std::map<std::uint32_t, std::vector<Frame>> flows;
    for (const Frame& frame : frames) {
      flows[net::flow_hash(frame, net::find_layout(frame), 0)].push_back(frame);
    }
    return flows;
  }

  std::mt19937 random_{std::get<1>(GetParam())};
  std::size_t segment_ = 0;
  std::map<std::size_t, std::uint32_t> sequences_;
};

INSTANTIATE_TEST_SUITE_P(Seeds, Properties,
                         testing::Combine(testing::Values("r8153", "ax88179"),
                                          testing::Values(1U, 2U, 3U)));

TEST_P(Properties, WhatIsSentReachesTheWireAsItsSegments) {
  Harness harness({.chip = std::get<0>(GetParam())},
                  {.tx_frames = between(1, 40), .chip_segmentation = between(0, 3) != 0});
  std::vector<Frame> expected;
  for (int i = 0; i < 150; ++i) {
    const packets::Spec spec = next_spec();
    harness.send(packets::tap_packet(spec, segment_));
    for (const Frame& frame : packets::segments_of(spec, segment_)) expected.push_back(frame);
    if (between(0, 3) == 0) harness.simulation.run_for(1ms);
  }
  EXPECT_TRUE(by_flow(harness.on_wire()) == by_flow(expected));
}

TEST_P(Properties, SegmentingWhatWasCoalescedGivesTheFramesThatCame) {
  Harness harness({.chip = std::get<0>(GetParam())}, {.chip = {.rx_timer = 100us}});
  std::vector<Frame> sent;
  for (int i = 0; i < 150; ++i) {
    const packets::Spec spec = next_spec();
    for (Frame& frame : packets::segments_of(spec, segment_)) {
      if (between(0, 30) == 0) frame.back() ^= 1;
      harness.simulation.far_end().push(sent.emplace_back(frame));
    }
    if (between(0, 1) == 0 || i % 3 == 0) harness.simulation.run_for(2ms);
  }
  std::vector<Frame> cut;
  auto written = harness.at_tap();
  for (Frame& packet : written) {
    net::VirtioHeader header;
    std::memcpy(&header, packet.data(), sizeof header);
    auto outbound = net::Outbound::inspect(header, MutableBytes(packet).subspan(sizeof header))
                        .value_or(net::Outbound());
    for (; outbound.segments_left() != 0; outbound.advance(1)) {
      outbound.cut(1, [&](MutableBytes slice) {
        if (outbound.needs_checksum()) outbound.finish_checksum(slice);
        cut.emplace_back(slice.begin(), slice.end());
      });
    }
  }
  EXPECT_TRUE(by_flow(cut) == by_flow(sent));
  EXPECT_LT(written.size(), sent.size() * 3 / 4);
}

}  // namespace
}  // namespace usbeth::engine
