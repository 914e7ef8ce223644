#include "netlink/moved_tap.hpp"

#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/if_tun.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace usbeth::netlink {
namespace {

// The number by which this network namespace knows another.
int namespace_id(Netlink& netlink, const Fd& other) {
  Message<rtgenmsg> request{{}, {attribute(NETNSA_FD, other.get())}};
  const auto ask = [&] {
    return value_of<int>(netlink.get(RTM_GETNSID, request).attributes, NETNSA_NSID)
        .value_or(NETNSA_NSID_NOT_ASSIGNED);
  };
  if (const int id = ask(); id != NETNSA_NSID_NOT_ASSIGNED) return id;
  auto assignment = request;
  assignment.attributes.push_back(attribute(NETNSA_NSID, NETNSA_NSID_NOT_ASSIGNED));
  netlink.change(RTM_NEWNSID, 0, assignment);
  return ask();
}

}  // namespace

std::optional<LinkSettings> read_moved_tap(const Tap& tap) {
  const Fd there(io_control(tap.fd(), TUNGETDEVNETNS, 0UL));
  ifreq named{};
  if (!there || io_control(tap.fd(), TUNGETIFF, &named) != 0) return std::nullopt;
  try {
    Netlink netlink;
    const auto [header, attributes] = netlink.get<ifinfomsg>(
        RTM_GETLINK, {{},
                      {attribute(IFLA_TARGET_NETNSID, namespace_id(netlink, there)),
                       text_attribute(IFLA_IFNAME, named.ifr_name)}});
    return LinkSettings{
        .up = (header.ifi_flags & IFF_UP) != 0,
        .mtu = value_of<std::uint32_t>(attributes, IFLA_MTU).value_or(0),
        .mac = value_of<MacAddress>(attributes, IFLA_ADDRESS).value_or(MacAddress{}),
        .promiscuous = value_of<std::uint32_t>(attributes, IFLA_PROMISCUITY) > 0U};
  } catch (const NetlinkError&) {
    return std::nullopt;  // it moved on, or was renamed, between the calls
  }
}

}  // namespace usbeth::netlink
