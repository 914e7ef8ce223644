// The clamp between a send queue and a coalescer, as the datapath has it.
#include <gtest/gtest.h>

#include "delivered.hpp"
#include "net/send_queue.hpp"

namespace usbeth::net {
namespace {

using namespace std::chrono_literals;

class Clamp : public testing::TestWithParam<bool> {
 protected:
  static constexpr std::uint32_t start = 0xffff0000;
  static constexpr std::uint32_t packet_size = 60000;
  static constexpr std::size_t target = 100'000;
  // MSS, SACK, and a window scale of 7.
  static packets::Frame usual_options() { return {2, 4, 5, 180, 1, 1, 4, 2, 1, 3, 3, 7}; }

  void SetUp() override {
    queue.clamp().set_enabled(true);
    queue.set_target(target);
  }

  void put(packets::Spec spec, std::size_t segment = 0) {
    spec.ipv6 = GetParam();
    spec.hops = hops;
    queue.admit(packets::tap_packet(spec, segment), now);
  }
  void put_data(int packets) {
    for (; packets > 0; --packets, next += packet_size)
      put({.sequence = next, .payload = packet_size}, 1000);
  }
  void send_packet() { queue.consume(queue.front(now)->segments_left()); }

  static packets::Spec reply(std::uint32_t ack, std::uint16_t window = 60000) {
    return {.ipv6 = GetParam(), .ack = ack, .window = window, .reply = true};
  }
  std::vector<packets::Frame> receive(const packets::Spec& spec) {
    return delivered(coalescer, {packets::frame_of(spec)});
  }
  void expect_window(const packets::Spec& spec, std::uint16_t window) {
    packets::Spec expected = spec;
    expected.window = window;
    EXPECT_EQ(receive(spec), untouched({packets::frame_of(expected)}));
  }

  void accept(const packets::Frame& peers = usual_options(),
              const packets::Frame& ours = usual_options()) {
    receive({.ipv6 = GetParam(), .flags = 0x02, .options = peers, .reply = true});
    put({.sequence = start - 1, .flags = 0x12, .options = ours});
    send_packet();
  }

  // Two packets leave, and the queue stands for so long that CoDel acts.
  void congest() {
    put_data(5);
    for (const auto wait : {6ms, 100ms}) {
      now += wait;
      send_packet();
    }
  }

  void expect_a_drop_and_no_clamp() {
    congest();
    EXPECT_EQ(queue.losses().delay, 1U);
    expect_window(reply(start), 60000);
  }

  SendQueue queue{1};
  Coalescer coalescer{&queue.clamp()};
  Codel::TimePoint now;
  std::uint32_t next = start;
  std::uint8_t hops = 64;
};

INSTANTIATE_TEST_SUITE_P(Ipv6, Clamp, testing::Bool());

TEST_P(Clamp, AStandingQueueEndsTheWindowJustPastWhatHasLeft) {
  accept();
  expect_window(reply(start), 60000);
  congest();
  EXPECT_EQ(queue.losses().delay, 0U);
  EXPECT_EQ(queue.losses().held_back, 1U);
  expect_window(reply(start), (2 * packet_size + target) / 128 + 1);
  expect_window(reply(start + packet_size), (packet_size + target) / 128 + 1);
  send_packet();
  expect_window(reply(start + packet_size), (2 * packet_size + target) / 128 + 1);
  expect_window(reply(start + 4 * packet_size), target / 128 + 1);
}

TEST_P(Clamp, APacketThatIsKeptPastItsShareIsCounted) {
  accept();
  while (queue.losses().held_back + queue.losses().overflow == 0) put_data(1);
  EXPECT_EQ(queue.losses().overflow, 0U);
}

TEST_P(Clamp, ALowerWindowAndOtherConnectionsAreLeftAlone) {
  accept();
  congest();
  expect_window(reply(start, 0), 0);
  expect_window(reply(start, 100), 100);
  packets::Spec other = reply(start);
  ++other.port;
  expect_window(other, 60000);
}

TEST_P(Clamp, MergedDataGetsTheWindowToo) {
  accept();
  congest();
  packets::Spec data = reply(start + 2 * packet_size);
  data.payload = 3000;
  const auto segments = packets::segments_of(data, 1000);
  data.window = target / 128 + 1;
  EXPECT_EQ(delivered(coalescer, segments),
            std::vector<packets::Frame>{packets::tap_packet(data, 1000)});
}

TEST_P(Clamp, AWrongChecksumStaysWrong) {
  accept();
  congest();
  auto damaged = packets::frame_of(reply(start + 2 * packet_size));
  auto expected = packets::frame_of(reply(start + 2 * packet_size, target / 128 + 1));
  damaged.back() = expected.back() = 0x55;
  EXPECT_EQ(delivered(coalescer, {damaged}), untouched({expected}));
}

TEST_P(Clamp, AFlowWithoutABacklogIsLetGo) {
  accept();
  congest();
  while (queue.frames() != 0) send_packet();
  for (const auto& [wait, window] : {std::pair{150ms, target / 128 + 1}, {150ms, 60000}}) {
    now += wait;
    put_data(1);
    send_packet();
    expect_window(reply(next), static_cast<std::uint16_t>(window));
  }
}

TEST_P(Clamp, ABurstIsHeldBackBeforeItFillsThePool) {
  accept();
  put_data(160);
  EXPECT_EQ(queue.losses().overflow, 0U);
  expect_window(reply(start), target / 128 + 1);
}

TEST_P(Clamp, NotWithoutTheHandshake) { expect_a_drop_and_no_clamp(); }

TEST_P(Clamp, NotForARoutedSender) {
  hops = 63;
  accept();
  expect_a_drop_and_no_clamp();
}

TEST_P(Clamp, NotWhenItIsOff) {
  queue.clamp().set_enabled(false);
  accept();
  expect_a_drop_and_no_clamp();
}

TEST_P(Clamp, NotWithoutSack) {
  accept({1, 3, 3, 7});
  expect_a_drop_and_no_clamp();
}

TEST_P(Clamp, NotWhenOurEndRefusesTheScale) {
  accept(usual_options(), {1, 1, 4, 2});
  expect_a_drop_and_no_clamp();
}

TEST_P(Clamp, NotWhenTheSegmentsAreSigned) {
  packets::Frame options = usual_options();
  options.insert(options.end(), {1, 1, 19, 18});
  options.resize(options.size() + 16);
  accept(options);
  expect_a_drop_and_no_clamp();
}

TEST_P(Clamp, NotWhenAnOptionRunsPastTheHeader) {
  accept({4, 2, 3, 3, 7, 1, 8, 10});
  expect_a_drop_and_no_clamp();
}

}  // namespace
}  // namespace usbeth::net
