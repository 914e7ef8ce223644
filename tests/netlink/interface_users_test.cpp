#include "netlink/interface_users.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>

#include "../host/fixtures.hpp"

namespace usbeth::netlink {
namespace {

using ::testing::ElementsAre;

// eth0, with a peer in a second namespace.
class InterfaceUsersTest : public testing::InFreshNamespace {
 protected:
  void cable() {
    far_.reset(::open("/proc/thread-self/ns/net", O_RDONLY));
    ASSERT_EQ(::unshare(CLONE_NEWNET), 0);
    near_.reset(::open("/proc/thread-self/ns/net", O_RDONLY));
    sh("far=/proc/self/fd/" + std::to_string(far_.get()) + R"(
        ip link add eth0 type veth peer name far0 netns $far; ip tuntap add wlan0 mode tap
        ip link set lo up; ip link set eth0 up; ip link set wlan0 up
        ip addr add 192.0.2.1/24 dev eth0; ip addr add 2001:db8::1/64 dev eth0 nodad
        nsenter --net=$far sh -ec 'ip link set far0 up; ip addr add 192.0.2.2/24 dev far0
                                   ip addr add 2001:db8::2/64 dev far0 nodad')");
  }

  // Connects to a dual-stack server here, from the far end or from here.
  void connect(const char* address, const char* port, bool from_afar = true) {
    const auto resolve = [&](const char* host) {
      const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
      addrinfo* found = nullptr;
      EXPECT_EQ(::getaddrinfo(host, port, &hints, &found), 0);
      return std::unique_ptr<addrinfo, void (*)(addrinfo*)>(found, ::freeaddrinfo);
    };
    const auto any = resolve("::");
    const auto target = resolve(address);
    const Fd server(::socket(AF_INET6, SOCK_STREAM, 0));
    const int on = 1;
    ::setsockopt(server.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    ASSERT_EQ(::bind(server.get(), any->ai_addr, any->ai_addrlen), 0);
    ASSERT_EQ(::listen(server.get(), 1), 0);
    ASSERT_EQ(::setns((from_afar ? far_ : near_).get(), CLONE_NEWNET), 0);
    const int client = sockets_.emplace_back(::socket(target->ai_family, SOCK_STREAM, 0)).get();
    ASSERT_EQ(::setns(near_.get(), CLONE_NEWNET), 0);
    ASSERT_EQ(::connect(client, target->ai_addr, target->ai_addrlen), 0);
    sockets_.emplace_back(::accept(server.get(), nullptr, nullptr));
  }

  static InterfaceUsers on(const char* name) { return find_interface_users(index_of(name)); }

  Fd far_;
  Fd near_;
  std::vector<Fd> sockets_;
};

TEST_F(InterfaceUsersTest, FindsADefaultRouteInAnyTableOrFamily) {
  cable();
  sh("ip route add 10.0.0.0/8 via 192.0.2.2; ip route add default dev wlan0");
  EXPECT_FALSE(on("eth0").any());
  EXPECT_TRUE(on("wlan0").default_route);
  sh("ip -6 route add default via 2001:db8::2 table 9");
  EXPECT_TRUE(on("eth0").default_route);
}

TEST_F(InterfaceUsersTest, FindsSshOverBothFamiliesOnlyOnItsInterface) {
  cable();
  connect("192.0.2.1", "80");
  connect("192.0.2.1", "22", false);
  EXPECT_FALSE(on("eth0").any());
  connect("192.0.2.1", "22");
  connect("2001:db8::1", "22");
  EXPECT_THAT(on("eth0").ssh_peers, ElementsAre("192.0.2.2", "2001:db8::2"));
  EXPECT_FALSE(on("wlan0").any());
}

TEST_F(InterfaceUsersTest, FindsSshThatOnlyLeavesByTheInterface) {
  cable();
  sh("ip addr add 192.0.2.50/32 dev wlan0");
  connect("192.0.2.50", "22");
  EXPECT_THAT(on("eth0").ssh_peers, ElementsAre("192.0.2.2"));
}

TEST_F(InterfaceUsersTest, FindsAnSshServerOnAnotherPort) {
  cable();
  connect("192.0.2.1", "2222");
  std::array<char, 16> name{};
  ::prctl(PR_GET_NAME, name.data());
  ::prctl(PR_SET_NAME, "sshd-session");
  EXPECT_THAT(on("eth0").ssh_peers, ElementsAre("192.0.2.2"));
  ::prctl(PR_SET_NAME, name.data());
}

TEST_F(InterfaceUsersTest, LooksThroughABridge) {
  cable();
  sh(R"(ip addr flush eth0; ip link add br0 type bridge; ip link set eth0 master br0
        ip link set br0 up; ip addr add 192.0.2.1/24 dev br0; ip route add default via 192.0.2.2)");
  connect("192.0.2.1", "22");
  EXPECT_TRUE(on("eth0").default_route);
  EXPECT_THAT(on("eth0").ssh_peers, ElementsAre("192.0.2.2"));
}

}  // namespace
}  // namespace usbeth::netlink
