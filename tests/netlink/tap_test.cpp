#include "netlink/tap.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>
#include <climits>

#include "../host/fixtures.hpp"
#include "netlink/link_watch.hpp"

namespace usbeth::netlink {
namespace {

using namespace std::chrono_literals;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr MacAddress some_mac{0x02, 0, 0, 0, 0, 0x42};

class WithoutPrivilege {
 public:
  WithoutPrivilege() {
    ::syscall(SYS_capget, &header_, saved_.data());
    auto none = saved_;
    for (auto& word : none) word.effective = 0;
    ::syscall(SYS_capset, &header_, none.data());
  }
  ~WithoutPrivilege() { ::syscall(SYS_capset, &header_, saved_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> saved_{};
};

using TapTest = testing::InFreshNamespace;

TEST_F(TapTest, LivesAsLongAsItsOwnerAndShowsWhatWasSet) {
  {
    Tap tap("tap0", {.virtio_header = true, .carrier = false});
    EXPECT_NE(::fcntl(tap.fd(), F_GETFL) & O_NONBLOCK, 0);
    EXPECT_TRUE(tap.change({.up = true, .mtu = 4000, .txqueuelen = 64, .gso_max_size = 16000}));
    tap.set_mac(some_mac);
    const auto shown = sh("ip -d link show tap0");
    for (const char* part : {"NO-CARRIER", "mtu 4000", "qlen 64", "gso_max_size 16000",
                             "02:00:00:00:00:42", "vnet_hdr on", "pi off"}) {
      EXPECT_THAT(shown, HasSubstr(part));
    }
    tap.set_carrier(true);
    EXPECT_THAT(sh("ip link show tap0"), HasSubstr("LOWER_UP"));
    EXPECT_TRUE(tap.set_modes({.mbit = 100, .full_duplex = false}));
    EXPECT_THAT(sh("ethtool tap0"), HasSubstr("Speed: 100Mb/s\n\tDuplex: Half"));
  }
  EXPECT_THAT(sh("ip link"), Not(HasSubstr("tap0")));
}

TEST_F(TapTest, WithNapiItHasAWriteLimitFromTheStart) {
  const Tap tap("tap0", {.napi = true});
  int limit = INT_MAX;
  ASSERT_EQ(::ioctl(tap.fd(), TUNGETSNDBUF, &limit), 0);
  EXPECT_LT(limit, INT_MAX);
}

TEST_F(TapTest, OffloadsAreReportedAsTheKernelHasThem) {
  Tap tap("tap0", {.virtio_header = true});
  const auto accepted = tap.set_offloads({true, true, false, true});
  const auto shown = sh("ethtool -k tap0");
  EXPECT_TRUE(accepted.checksum && accepted.tso4 && !accepted.tso6);
  EXPECT_THAT(shown, HasSubstr("tx-tcp-segmentation: on"));
  EXPECT_THAT(shown, HasSubstr("tx-tcp6-segmentation: off"));
  EXPECT_EQ(accepted.udp_segmentation, shown.find("tx-udp-segmentation: on") != std::string::npos);
  EXPECT_EQ(tap.set_offloads({.tso4 = true}), TapOffloads{});
}

TEST_F(TapTest, ItsOwnerNeedsNoPrivilege) {
  sh("ip tuntap add tap0 mode tap user $(id -u)");
  const WithoutPrivilege unprivileged;
  Tap tap("tap0");
  tap.set_mac(some_mac);
  EXPECT_EQ(tap.link().value().mac, some_mac);
  EXPECT_FALSE(tap.change({.up = true}));
  EXPECT_THAT(error_of([] { Tap other("tap1"); }), HasSubstr("`ip tuntap add tap1 mode tap user"));
}

TEST_F(TapTest, ABadOrUsedNameIsExplained) {
  const Tap first("tap0");
  EXPECT_THAT(error_of([] { Tap tap("tap0"); }), HasSubstr("tap0 is in use"));
  EXPECT_THAT(error_of([] { Tap tap("lo"); }), HasSubstr("lo exists and is not"));
  for (const char* name : {"", "a b", "a/b", "a:1", "tap%d", "..", "sixteen-letters-"}) {
    EXPECT_THAT(error_of<UsageError>([&] { Tap tap(name); }), HasSubstr("1 to 15 characters"));
  }
}

class LinkWatchTest : public testing::InFreshNamespace {
 protected:
  void start() {
    tap_.emplace("tap0");
    watch_.emplace(*loop_, *tap_, [this](const LinkSettings& settings) {
      seen_ = settings;
      loop_->stop();
    });
  }

  // What the watch reports after the script, if anything.
  std::optional<LinkSettings> after(const std::string& script, Duration patience = 10s) {
    sh(script);
    seen_.reset();
    const auto deadline = loop_->timer([this] { loop_->stop(); });
    deadline->start(patience);
    loop_->run();
    return seen_;
  }

  std::unique_ptr<EventLoop> loop_ = make_event_loop();
  std::optional<Tap> tap_;
  std::optional<LinkWatch> watch_;
  std::optional<LinkSettings> seen_;
};

TEST_F(LinkWatchTest, ReportsEachSetting) {
  start();
  EXPECT_EQ(watch_->current().mtu, 1500U);
  EXPECT_EQ(after("ip link set tap0 name other mtu 9000").value().mtu, 9000U);
  EXPECT_TRUE(after("ip link set other up").value().up);
  EXPECT_EQ(after("ip link set other address 02:00:00:00:00:42").value().mac, some_mac);
  EXPECT_TRUE(
      after("ip link add br0 type bridge; ip link set other master br0").value().promiscuous);
  EXPECT_TRUE(after("ip link del other").value().deleted);
  tap_->set_carrier(true);
  EXPECT_FALSE(tap_->set_modes({.mbit = 10, .full_duplex = true}));
}

TEST_F(LinkWatchTest, SeesThePromiscuityThatASecondAddressCauses) {
  start();
  after("ip link set tap0 up");
  after("", 50ms);
  // A macvlan adds its address in the same way.
  EXPECT_TRUE(after("bridge fdb add 02:00:00:00:00:07 dev tap0 self").value().promiscuous);
}

TEST_F(LinkWatchTest, SurvivesAnOverrun) {
  start();
  EXPECT_EQ(after("seq 2000 4000 | sed 's/^/link set tap0 mtu /' | ip -batch -").value().mtu,
            4000U);
  EXPECT_EQ(after("ip link set tap0 mtu 1400").value().mtu, 1400U);
}

TEST_F(LinkWatchTest, FollowsTheTapIntoAnotherNamespace) {
  const Fd other(::open("/proc/thread-self/ns/net", O_RDONLY));
  const std::string path = "/proc/self/fd/" + std::to_string(other.get());
  const std::string there = "nsenter --net=" + path + " ";
  ASSERT_EQ(::unshare(CLONE_NEWNET), 0);
  start();

  // Another interface takes its name, and must not be mistaken for it.
  EXPECT_EQ(
      after("ip link set tap0 netns " + path + "; ip link add tap0 mtu 1300 type bridge", 50ms),
      std::nullopt);
  EXPECT_EQ(after(there + "ip link set tap0 mtu 2000").value().mtu, 2000U);
  EXPECT_TRUE(tap_->set_modes({.mbit = 100, .full_duplex = true}));
  EXPECT_THAT(sh(there + "ethtool tap0"), HasSubstr("100Mb/s"));
  {
    const WithoutPrivilege unprivileged;
    EXPECT_FALSE(tap_->link());
    EXPECT_FALSE(tap_->deleted());
  }
  EXPECT_TRUE(after(there + "ip link del tap0").value().deleted);
}

}  // namespace
}  // namespace usbeth::netlink
