// Preloaded into usbeth, it switches IPv6 off on the kernel's interface just before that gets its
// addresses back. NetworkManager does the same to each new interface, at a moment left to chance.
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

void before_address(unsigned index) {
  static bool is_on_tap = false;
  std::array<char, IF_NAMESIZE> buffer{};
  if (::if_indextoname(index, buffer.data()) == nullptr) return;
  const std::string name = buffer.data();
  const bool is_tap = std::filesystem::exists("/sys/class/net/" + name + "/tun_flags");
  if (is_on_tap && !is_tap) std::ofstream("/proc/sys/net/ipv6/conf/" + name + "/disable_ipv6") << 1;
  is_on_tap = is_tap;
}

}  // namespace

extern "C" ssize_t send(int fd, const void* data, size_t size, int flags) {
  int protocol = -1;
  socklen_t length = sizeof protocol;
  ::getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &length);
  const auto* header = static_cast<const nlmsghdr*>(data);
  if (protocol == NETLINK_ROUTE && size > sizeof *header + sizeof(ifaddrmsg) &&
      header->nlmsg_type == RTM_NEWADDR) {
    before_address(reinterpret_cast<const ifaddrmsg*>(header + 1)->ifa_index);
  }
  return ::sendto(fd, data, size, flags, nullptr, 0);
}
