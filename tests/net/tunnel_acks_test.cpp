#include <gtest/gtest.h>

#include "delivered.hpp"

namespace usbeth::net {
namespace {

using packets::Frame;

Frame ack(std::uint32_t number, std::size_t payload = 0) {
  return packets::frame_of({.ack = number, .payload = payload});
}

Frame in_vxlan(const Frame& inner, std::uint8_t network = 1, std::uint8_t traffic_class = 0) {
  static std::uint16_t id = 0;
  const packets::Spec outer{
      .udp = true, .traffic_class = traffic_class, .id = ++id, .payload = 8 + inner.size()};
  Frame frame = packets::frame_of(outer);
  frame.resize(outer.headers());
  frame.insert(frame.end(), {8, 0, 0, 0, 0, 0, network, 0});
  frame.insert(frame.end(), inner.begin(), inner.end());
  store_be16(frame, outer.transport() + 6, 0);
  return frame;
}

class AcksInVxlan : public testing::Test {
 protected:
  void SetUp() override {
    coalescer.set_thinning(true);
    delivered(coalescer, {in_vxlan(ack(100))});
  }
  void expect_all_kept(const std::vector<Frame>& batch) {
    EXPECT_EQ(delivered(coalescer, batch), untouched(batch));
  }

  Coalescer coalescer;
};

TEST_F(AcksInVxlan, AreThinnedToTheLast) {
  const Frame last = in_vxlan(ack(400));
  EXPECT_EQ(delivered(coalescer, {in_vxlan(ack(200)), in_vxlan(ack(300)), last}),
            untouched({last}));
  EXPECT_EQ(coalescer.thinned(), 2U);
}

TEST_F(AcksInVxlan, StayIfTheNextIsOfAnotherNetworkOrMarked) {
  expect_all_kept({in_vxlan(ack(200)), in_vxlan(ack(300), 2)});
  expect_all_kept({in_vxlan(ack(400)), in_vxlan(ack(500), 1, 3)});
  expect_all_kept({in_vxlan(ack(600), 1, 3), in_vxlan(ack(700), 1, 3)});
}

TEST_F(AcksInVxlan, StayIfTheNextIsDamaged) {
  Frame inner = ack(300);
  inner[14 + 20 + 14] ^= 1;
  expect_all_kept({in_vxlan(ack(200)), in_vxlan(inner)});
  Frame outer = in_vxlan(ack(500));
  store_be16(outer, 14 + 20 + 6, 0x1234);
  expect_all_kept({in_vxlan(ack(400)), outer});
}

TEST_F(AcksInVxlan, NeverOvertakeTheDataOfTheirFlow) {
  expect_all_kept({in_vxlan(ack(200)), in_vxlan(ack(200, 1000)), in_vxlan(ack(300))});
  expect_all_kept({in_vxlan(ack(400)), in_vxlan(ack(400, 10)), in_vxlan(ack(500))});
}

}  // namespace
}  // namespace usbeth::net
