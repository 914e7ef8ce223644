#include "net/send_queue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>

#include "packets/packets.hpp"

namespace usbeth::net {
namespace {

using namespace std::chrono_literals;

class SendQueueTest : public testing::Test {
 protected:
  void put(const packets::Spec& spec, std::size_t segment_size = 0) {
    put_bytes(packets::tap_packet(spec, segment_size));
  }

  void put_bytes(Bytes packet) {
    std::ranges::copy(packet, queue.inbox().data());
    queue.admit(queue.inbox().first(packet.size()), now);
  }

  // Sends one segment, and returns its source port.
  std::uint16_t take() {
    const Outbound* packet = queue.front(now);
    const std::uint16_t port = load_be16(packet->frame(), packet->layout().transport);
    queue.consume(1);
    return port;
  }

  SendQueue queue{1};
  Codel::TimePoint now;
};

TEST_F(SendQueueTest, FlowsShareEquallyWhateverTheirBacklog) {
  for (int i = 0; i < 20; ++i) put({.port = 1, .payload = 60000}, 1000);
  for (int i = 0; i < 200; ++i) put({.port = 2, .payload = 1000});
  std::map<std::uint16_t, int> sent;
  for (int i = 0; i < 320; ++i) ++sent[take()];
  EXPECT_NEAR(sent[1], sent[2], 16);
}

TEST_F(SendQueueTest, SparseFlowGoesBeforeABacklog) {
  put({.port = 1, .payload = 60000}, 1000);
  for (int i = 0; i < 20; ++i) take();
  put({.port = 2, .payload = 10});
  EXPECT_EQ(take(), 2);
}

TEST_F(SendQueueTest, OverflowCostsTheGreediestFlowAndIsCounted) {
  for (const std::size_t payload : {10U, 60000U}) {
    const std::uint64_t before = queue.losses().overflow;
    const packets::Frame packet = packets::tap_packet({.udp = true, .port = 1, .payload = payload});
    const std::uint64_t count = (14 << 20) / (payload + 128);
    for (std::uint64_t i = 0; i < count; ++i) put_bytes(packet);
    const std::uint64_t lost = queue.losses().overflow - before;
    EXPECT_GT(lost, 0U);
    EXPECT_EQ(queue.frames() + lost, count);
    for (int i = 0; i < 10; ++i) put({.port = 2, .payload = payload});
    EXPECT_EQ(queue.clear() + lost, count + 10);
    EXPECT_EQ(queue.bytes(), 0U);
    EXPECT_EQ(queue.front(now), nullptr);
  }
}

TEST_F(SendQueueTest, ACallNeverWaitsForARoundOfUploads) {
  for (std::uint16_t port = 100; port < 200; ++port) put({.port = port, .payload = 60000}, 1000);
  for (int i = 0; i < 1700; ++i) take();
  for (int packet = 0; packet < 50; ++packet) {
    put({.udp = true, .port = 2, .payload = 160});
    ASSERT_EQ(take(), 2) << packet;
    for (int i = 0; i < 30; ++i) take();
  }
}

TEST_F(SendQueueTest, AFlowThatIsAlwaysJustInTimeGetsNoMoreThanItsShare) {
  for (int i = 0; i < 20; ++i) put({.port = 1, .payload = 60000}, 1000);
  std::map<std::uint16_t, int> sent;
  put({.port = 2, .payload = 1000});
  for (int i = 0; i < 1000; ++i) {
    const std::uint16_t port = take();
    ++sent[port];
    if (port == 2) put({.port = 2, .payload = 1000});
  }
  EXPECT_LE(sent[2], sent[1]);
}

// The fast flows leave at once, so each block of the pool is left with a few of the slow one.
TEST_F(SendQueueTest, NothingIsDroppedAsFullWhileLittleWaits) {
  const auto slow = [](int id) {
    return packets::frame_of(
        {.udp = true, .id = static_cast<std::uint16_t>(id), .port = 1, .payload = 1000});
  };
  packets::Frame fast = packets::tap_packet({.udp = true, .payload = 60000});
  std::uint16_t next = 0;
  const auto take_one = [&] {
    const Bytes frame = queue.front(now)->frame();
    const bool is_slow = frame.size() < 2000;
    EXPECT_TRUE(!is_slow || std::ranges::equal(frame, slow(next++)));
    queue.consume(1);
    return is_slow;
  };
  queue.set_quantum(1000);
  for (std::uint16_t id = 0; id < 1000; ++id) {
    put_bytes(packets::tap_packet(slow(2 * id)));
    put_bytes(packets::tap_packet(slow(2 * id + 1)));
    store_be16(fast, sizeof(VirtioHeader) + 14 + 20, 2U + id);
    put_bytes(fast);
    while (take_one()) {
    }
  }
  EXPECT_GT(queue.frames(), 500U);
  while (queue.frames() != 0) take_one();
  EXPECT_EQ(next, 2000);
  EXPECT_EQ(queue.losses().overflow, 0U);
}

TEST_F(SendQueueTest, PacketsOfEverySizeStayWhereTheyWereReadAndIntact) {
  const packets::Frame bytes = packets::raw_frame(65000);
  std::deque<std::pair<const std::uint8_t*, packets::Frame>> waiting;
  // Many times the pool's size passes through.
  for (std::uint32_t i = 0; i < 1500; ++i) {
    const std::size_t length = 60 + (i % 3 == 0 ? i % 100 : i * 7919 % 64900);
    packets::Frame sent(bytes.data(), bytes.data() + length);
    store_le32(sent, 14, i);
    const std::uint8_t* place = &queue.inbox()[sizeof(VirtioHeader)];
    put_bytes(packets::tap_packet(sent));
    waiting.emplace_back(place, std::move(sent));
    for (; waiting.size() > i % 200; waiting.pop_front()) {
      const Bytes frame = queue.front(now)->frame();
      ASSERT_EQ(frame.data(), waiting.front().first);
      ASSERT_TRUE(packets::Frame(frame.data(), frame.data() + frame.size()) ==
                  waiting.front().second);
      queue.consume(1);
    }
  }
}

TEST_F(SendQueueTest, OverflowIsCountedEvenWhenEveryFlowHoldsOnePacket) {
  for (std::uint16_t port = 0; port < 2000; ++port)
    put({.udp = true, .port = port, .payload = 9000});
  EXPECT_GT(queue.losses().overflow, 0U);
  EXPECT_EQ(queue.frames() + queue.losses().overflow, 2000U);
}

TEST_F(SendQueueTest, StandingQueueCostsOneSegmentAfterAnInterval) {
  put({.payload = 60000}, 1000);
  for (const auto wait : {21ms, 199ms}) {
    now += wait;
    take();
  }
  EXPECT_EQ(queue.losses().delay, 0U);
  now += 1ms;
  take();
  EXPECT_EQ(queue.losses().delay, 1U);
  EXPECT_EQ(queue.frames(), 56U);
}

// It takes that much to keep the link busy after a drop, on a path of 50 ms.
TEST_F(SendQueueTest, AQueueOfTwentyMillisecondsCostsNothing) {
  for (int i = 0; i < 20; ++i, now += 1ms) put({.payload = 1000});
  for (int i = 0; i < 1000; ++i, now += 1ms) {
    put({.payload = 1000});
    take();
  }
  EXPECT_EQ(queue.losses().delay, 0U);
}

TEST_F(SendQueueTest, SenderThatKnowsEcnIsMarkedInstead) {
  put({.traffic_class = 2, .payload = 60000}, 1000);
  now += 21ms;
  take();
  now += 200ms;
  const Bytes frame = queue.front(now)->frame();
  EXPECT_EQ(frame[15], 3);
  EXPECT_EQ(packets::plain_sum(frame.subspan(14, 20)), 0xffff);
  EXPECT_EQ(queue.losses().marked, 1U);
  EXPECT_EQ(queue.losses().delay, 0U);
}

TEST_F(SendQueueTest, AMarkDoesNotRepairADamagedHeader) {
  packets::Frame damaged = packets::frame_of({.traffic_class = 2, .payload = 100});
  damaged[14 + 19] ^= 1;
  for (int i = 0; i < 3; ++i) put_bytes(packets::tap_packet(damaged));
  now += 21ms;
  take();
  now += 200ms;
  const Bytes frame = queue.front(now)->frame();
  EXPECT_EQ(frame[15], 3);
  EXPECT_EQ(packets::plain_sum(frame.subspan(14, 20)),
            packets::plain_sum(Bytes(damaged).subspan(14, 20)));
}

TEST_F(SendQueueTest, RuntIsCountedAsMalformed) {
  queue.admit(queue.inbox().first(4), now);
  EXPECT_EQ(queue.losses().malformed, 1U);
  EXPECT_EQ(queue.frames(), 0U);
}

}  // namespace
}  // namespace usbeth::net
