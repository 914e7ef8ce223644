#include "netlink/ethtool.hpp"

#include "../host/fixtures.hpp"

namespace usbeth::netlink {
namespace {

TEST(PauseFrames, OnlyCountsOfFramesAreTaken) {
  const auto pauses = pause_frames_in({{"rx_pause", 3}, {"tx_pause_duration", 900}});
  EXPECT_EQ(pauses.received, 3U);
  EXPECT_EQ(pauses.sent, std::nullopt);
}

using Ethtool = testing::InFreshNamespace;

TEST_F(Ethtool, ReadsWhatTheToolShows) {
  sh("ip link add name a type veth peer name b; ethtool -K a tx-tcp6-segmentation off");
  EXPECT_EQ(driver_info("a")->driver, "veth");
  EXPECT_EQ(link_speed("a").value().mbit, 10000U);
  EXPECT_EQ(driver_statistics("a").at("peer_ifindex"), index_of("b"));
  EXPECT_TRUE(list_features("a").at("tx-tcp-segmentation").active);
  EXPECT_FALSE(list_features("a").at("tx-tcp6-segmentation").active);
  EXPECT_FALSE(driver_info("missing"));
}

}  // namespace
}  // namespace usbeth::netlink
