#include <gtest/gtest.h>

#include <algorithm>

#include "harness.hpp"

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;
using packets::Spec;

class Traffic : public testing::TestWithParam<std::tuple<std::string, UsbSpeed, BufferMode>> {
 protected:
  static emu::Options adapter() {
    return {.chip = std::get<0>(GetParam()), .usb = std::get<1>(GetParam())};
  }
  static Options options() { return {.buffers = std::get<2>(GetParam())}; }
};

INSTANTIATE_TEST_SUITE_P(
    Chips, Traffic,
    testing::Values(Traffic::ParamType{"r8153", UsbSpeed::super, BufferMode::mapped},
                    Traffic::ParamType{"r8153", UsbSpeed::high, BufferMode::staged},
                    Traffic::ParamType{"r8156", UsbSpeed::super, BufferMode::staged},
                    Traffic::ParamType{"ax88179", UsbSpeed::super, BufferMode::staged},
                    Traffic::ParamType{"ax88179", UsbSpeed::high, BufferMode::heap}),
    [](const auto& test) {
      return std::get<0>(test.param) + "_" + std::string(name_of(std::get<1>(test.param)));
    });

TEST_P(Traffic, EveryLengthCrossesBothWaysAloneAndInBursts) {
  Harness harness(adapter(), options());
  for (const std::size_t burst : {1U, 2U, 37U}) {
    std::vector<Frame> frames;
    std::vector<Frame> delivered;
    for (std::size_t length = 60; length <= 1518; ++length) {
      frames.push_back(packets::raw_frame(length));
      delivered.push_back(packets::tap_packet(frames.back()));
      harness.send(delivered.back());
      harness.simulation.far_end().push(frames.back());
      if (length % burst == 0) harness.simulation.run_for(2ms);
    }
    ASSERT_TRUE(harness.on_wire() == frames) << burst;
    ASSERT_TRUE(harness.at_tap() == delivered) << burst;
  }
}

TEST_P(Traffic, BurstsThatEndOnAUsbPacketBoundaryArriveWhole) {
  Harness harness(adapter(), options());
  for (const std::size_t length : {120U, 504U, 1016U}) {
    for (std::size_t count = 1; count <= 33; ++count) {
      std::vector frames(count, packets::raw_frame(length));
      for (std::size_t i = 0; i < count; ++i) {
        frames[i].back() = static_cast<std::uint8_t>(i);
        harness.send(packets::tap_packet(frames[i]));
      }
      ASSERT_TRUE(harness.on_wire() == frames) << count << " of " << length;
    }
  }
}

TEST_P(Traffic, SuperFramesReachTheWireAsTheRightSegmentsWhoeverCutsThem) {
  for (const unsigned offloads : {2U, 1U, 0U}) {
    Options chosen = options();
    chosen.chip_checksums = offloads >= 1;
    chosen.chip_segmentation = offloads == 2;
    Harness harness(adapter(), chosen);
    for (unsigned kind = 0; kind < 16; ++kind) {
      for (const auto& [payload, segment] :
           {std::pair{900U, 1400U}, {2801U, 1400U}, {65000U, 1400U}, {30000U, 100U}}) {
        const Spec spec{.ipv6 = (kind & 1) != 0,
                        .udp = (kind & 2) != 0,
                        .tagged = (kind & 4) != 0,
                        .extension_header = (kind & 8) != 0,
                        .flags = 0x18,
                        .payload = payload};
        auto expected = packets::segments_of(spec, segment);
        expected.back().resize(std::max<std::size_t>(expected.back().size(), 60));
        harness.send(packets::tap_packet(spec, segment));
        ASSERT_TRUE(harness.on_wire() == expected) << offloads << " " << kind << " " << payload;
      }
    }
    const TxCounters tx = harness.engine->counters().tx;
    EXPECT_EQ(tx.frames, harness.simulation.device().counters().tx_frames);
    EXPECT_EQ(tx.records, harness.simulation.device().counters().tx_records);
    EXPECT_EQ(tx.records < tx.frames, offloads == 2);
  }
}

TEST_P(Traffic, AStandingQueueLeavesThePeersWindowAlone) {
  emu::Options slow = adapter();
  slow.link_speed = 10;
  Harness harness(slow, options());
  const Frame scale_and_sack{1, 3, 3, 7, 1, 1, 4, 2};
  harness.send(packets::tap_packet({.sequence = 0, .flags = 0x02, .options = scale_and_sack}));
  harness.simulation.far_end().push(
      packets::frame_of({.flags = 0x12, .options = scale_and_sack, .reply = true}));
  harness.at_tap();
  for (std::uint32_t i = 0; i < 100; ++i) {
    harness.send(packets::tap_packet({.sequence = 1 + i * 7000, .payload = 7000}, 1400));
  }
  harness.simulation.run_for(300ms);
  const Frame ack = packets::frame_of({.ack = 7001, .window = 60000, .reply = true});
  harness.simulation.far_end().push(ack);
  EXPECT_EQ(harness.at_tap(), std::vector<Frame>{packets::tap_packet(ack)});
  EXPECT_GT(harness.engine->counters().queue.delay, 0U) << "CoDel must act on the queue";
}

TEST_P(Traffic, ReceivedTcpIsCoalescedAroundAFrameWithABadChecksum) {
  Harness harness(adapter(), {.chip = {.rx_timer = 100us}, .buffers = options().buffers});
  auto frames = packets::segments_of({.id = 0, .sequence = 0, .payload = 5000}, 1000);
  frames[2][200] ^= 1;
  for (const Frame& frame : frames) harness.simulation.far_end().push(frame);
  EXPECT_TRUE(harness.at_tap() ==
              (std::vector<Frame>{
                  packets::tap_packet({.id = 0, .sequence = 0, .payload = 2000}, 1000),
                  packets::tap_packet(frames[2]),
                  packets::tap_packet({.id = 3, .sequence = 3000, .payload = 2000}, 1000)}));
}

TEST_P(Traffic, SaturatedLinkPutsAtLeastEightFramesInAUrb) {
  // A sleep would hold this loop up too, and leave the wire idle.
  Harness harness(adapter(), {.buffers = options().buffers, .batch_time = 0us});
  const Spec datagram{.udp = true, .payload = 1472};
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < 50; ++i) {
      harness.send(packets::tap_packet(datagram));
      harness.simulation.far_end().push(packets::frame_of(datagram));
    }
    harness.simulation.run_for(615us);
  }
  EXPECT_EQ(harness.on_wire().size(), 10000U);
  const Counters counters = harness.engine->counters();
  EXPECT_GE(counters.tx.records, 8 * counters.tx.urbs);
  EXPECT_GE(counters.rx.frames, 8 * counters.rx.urbs);
  EXPECT_GT(counters.rx.frames, 0U);
}

TEST_P(Traffic, OneFramePerUrbIsAnOption) {
  Options chosen = options();
  chosen.tx_frames = 1;
  Harness harness(adapter(), chosen);
  harness.send(packets::tap_packet({.payload = 20000}, 1000));
  EXPECT_EQ(harness.on_wire().size(), 20U);
  EXPECT_EQ(harness.engine->counters().tx.urbs, 20U);
}

TEST_P(Traffic, LoneFrameIsNotHeldBack) {
  Harness harness(adapter(), options());
  harness.send(packets::tap_packet(packets::raw_frame(60)));
  harness.simulation.run_for(20us);
  EXPECT_EQ(harness.simulation.far_end().take().size(), 1U);
}

TEST_P(Traffic, FramesMoveDuringThePollsOfTheRegisters) {
  Harness harness(adapter(), options());
  // The loop does not turn between the register accesses of one tick. So a packet that the stack
  // sends at one access can be taken before the next only from within it.
  std::uint64_t taken = 0;
  unsigned sent = 0;
  unsigned left_waiting = 0;
  bool counting = false;
  harness.source.before_register_read = [&] {
    const std::uint64_t packets = harness.engine->counters().tx.packets;
    if (counting && packets == taken) ++left_waiting;
    counting = true;
    taken = packets;
    harness.send(packets::tap_packet(packets::raw_frame(100)));
    ++sent;
  };
  harness.simulation.run_for(3s);
  harness.source.before_register_read = nullptr;
  EXPECT_GT(sent, 5U);
  EXPECT_EQ(left_waiting, 0U);
  EXPECT_EQ(harness.on_wire().size(), sent);
}

TEST_P(Traffic, AcksAreThinnedUnlessSwitchedOffOrPromiscuous) {
  const auto thinned = [](const tap::Options& chosen, bool promiscuous) {
    Harness harness(adapter(), options(), chosen);
    harness.port->set_promiscuous(promiscuous);
    for (std::uint32_t ack = 1; ack <= 10; ++ack)
      harness.simulation.far_end().push(packets::frame_of({.ack = ack}));
    const std::size_t delivered = harness.at_tap().size();
    EXPECT_EQ(harness.engine->counters().port.acks_thinned, 10 - delivered);
    return 10 - delivered;
  };
  EXPECT_EQ(thinned({}, false), 8U);
  EXPECT_EQ(thinned({}, true), 0U);
  EXPECT_EQ(thinned({.thin_acks = false}, false), 0U);
  EXPECT_EQ(thinned({.coalesce = false}, false), 0U);
}

TEST_P(Traffic, FloodIsDroppedOnlyUnderTheQueuesCounters) {
  emu::Options slow = adapter();
  slow.link_speed = 10;
  Harness harness(slow, options());
  const Frame packet = packets::tap_packet({.udp = true, .payload = 1400});
  for (int i = 0; i < 9000; ++i) {
    harness.send(packet);
    if (i % 100 == 0) harness.simulation.run_for(1ms);
  }
  const std::size_t arrived = harness.on_wire().size();
  const Counters counters = harness.engine->counters();
  EXPECT_GT(counters.queue.overflow, 0U);
  EXPECT_EQ(arrived + counters.queue.overflow + counters.queue.delay, 9000U);
}

}  // namespace
}  // namespace usbeth::engine
