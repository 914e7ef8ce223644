// The descriptor stays tied to the interface wherever the user moves it, but netlink and ethtool
// see only the namespace of their socket. So those calls ask the descriptor where the interface
// is and what it is called, and use a socket made there. None is kept: it would keep a deleted
// namespace alive.
#include "netlink/tap.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
// The C library's header has to come before the kernel's.
#include <linux/if_link.h>
#include <linux/if_tun.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "netlink/namespaces.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

// Writes fail with EAGAIN while the stack holds this many bytes of them. That bounds the queue for
// ksoftirqd, and is more than fq_codel can hold at another port of a bridge.
// Never remove the limit, although writes would be a fifth cheaper. Without one, each frame that
// GRO merges leaks 256 bytes of the socket's send buffer accounting.
constexpr int napi_write_limit = 48 << 20;

// Newer than Debian 12's headers.
constexpr unsigned tun_backpressure = 0x0080;    // IFF_BACKPRESSURE
constexpr unsigned tun_udp_segmentation = 0x60;  // TUN_F_USO4 and TUN_F_USO6, only valid together
constexpr int virtio_header_size = 10;

ifreq request_for(std::string_view name) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

Fd open_tun() {
  Fd fd(::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (fd) return fd;
  if (errno == ENOENT || errno == ENODEV || errno == ENXIO) {
    throw Error("/dev/net/tun is missing; run `modprobe tun`, or pass it into the container");
  }
  if (errno == EACCES || errno == EPERM) {
    throw Error("no permission to open /dev/net/tun; run as root, or `chmod 666 /dev/net/tun`");
  }
  throw_errno("cannot open /dev/net/tun");
}

bool attach_tun(const Fd& fd, std::string_view name, unsigned flags) {
  ifreq request = request_for(name);
  request.ifr_flags = static_cast<short>(flags | IFF_TAP);
  return io_control(fd.get(), TUNSETIFF, &request) == 0;
}

bool request_mac(const Fd& fd, const MacAddress& mac) {
  ifreq request{};
  request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
  std::memcpy(request.ifr_hwaddr.sa_data, mac.data(), mac.size());
  return io_control(fd.get(), SIOCSIFHWADDR, &request) == 0;
}

[[noreturn]] void explain_attach_failure(std::string_view name, bool exists) {
  const int code = errno;
  if (code == EBUSY) {
    throw Error(
        fmt::format("{} is in use by another program; stop it, or choose another name", name));
  }
  if (code == EINVAL && exists) {
    throw Error(fmt::format("{} exists and is not a single-queue TAP; choose another name", name));
  }
  if (code == EPERM && exists) {
    throw Error(
        fmt::format("{} belongs to another user; run as root, or choose another name", name));
  }
  if (code == EPERM) {
    throw Error(
        fmt::format("no permission to create {0}; run as root, or have root run "
                    "`ip tuntap add {0} mode tap user {1}`",
                    name, ::geteuid()));
  }
  throw_errno(fmt::format("cannot create {}", name));
}

}  // namespace

void check_tap_name(std::string_view name) {
  if (is_interface_name(name)) return;
  throw UsageError(fmt::format(
      "'{}' cannot name an interface; use 1 to 15 characters, without spaces, '/', ':' or '%'",
      printable(name.substr(0, 40))));
}

void check_tun_device() { open_tun(); }

bool has_tun_flag(const Link& link, std::uint16_t flag) {
  return link.kind == "tun" && value_of<std::uint8_t>(link.kind_settings, flag).value_or(0) != 0;
}

bool is_persistent_tap(const Link& link) { return has_tun_flag(link, IFLA_TUN_PERSIST); }

Tap::Tap(std::string_view name, TapOptions options) {
  check_tap_name(name);
  Netlink netlink;
  const auto before = find_link(netlink, name);
  fd_ = open_tun();

  unsigned features = 0;
  io_control(fd(), TUNGETFEATURES, &features);
  backpressure_ = options.backpressure && (features & tun_backpressure) != 0;
  unsigned flags = options.packet_info ? 0 : IFF_NO_PI;
  if (options.virtio_header) flags |= IFF_VNET_HDR;
  if (!options.carrier) flags |= IFF_NO_CARRIER;
  napi_ = options.napi && !before;
  if (napi_) flags |= IFF_NAPI;
  if (backpressure_) flags |= tun_backpressure;
  if (options.index != 0) io_control(fd(), TUNSETIFINDEX, &options.index);
  if (!attach_tun(fd_, name, flags)) explain_attach_failure(name, before.has_value());

  persistent_ = before.has_value();
  const auto found = persistent_ ? before : find_link(netlink, name);
  if (!found) throw Error(fmt::format("{} went away as soon as it was made", name));
  found_ = *found;

  // A persistent TAP remembers these from its last user. Kernels before 6.0 ignore IFF_NO_CARRIER.
  io_control(fd(), TUNGETVNETHDRSZ, &found_header_size_);
  io_control(fd(), TUNSETVNETHDRSZ, &virtio_header_size);
  if (napi_) io_control(fd(), TUNSETSNDBUF, &napi_write_limit);
  set_offloads({});
  set_carrier(options.carrier);
}

Tap::~Tap() {
  if (!persistent_) return;
  io_control(fd(), TUNSETVNETHDRSZ, &found_header_size_);
  // The journal cannot follow a TAP into another network namespace, but the descriptor does.
  if (static_cast<int>(::if_nametoindex(current_name().value_or("").c_str())) == index()) return;
  set_offloads({});
  request_mac(fd_, found_.mac);
}

std::optional<std::string> Tap::current_name() const {
  ifreq request{};
  if (io_control(fd(), TUNGETIFF, &request) != 0) return std::nullopt;
  return request.ifr_name;
}

bool Tap::deleted() const { return !current_name(); }

Fd Tap::open_socket_beside() const {
  if (const Fd there(io_control(fd(), TUNGETDEVNETNS, 0UL)); there) {
    if (Fd socket = open_socket_in(there)) return socket;
  }
  // Without privilege, the only sign that it is here is that its name still goes with its index.
  const auto name = current_name();
  if (!name || static_cast<int>(::if_nametoindex(name->c_str())) != index()) return {};
  return Netlink::open_socket(NETLINK_ROUTE);
}

std::optional<Link> Tap::link() const {
  Fd socket = open_socket_beside();
  const auto name = current_name();
  if (!socket || !name) return std::nullopt;
  Netlink netlink(std::move(socket));
  return find_link(netlink, *name);
}

void Tap::set_carrier(bool on) {
  const int value = on ? 1 : 0;
  if (io_control(fd(), TUNSETCARRIER, &value) != 0 && errno != EBADFD) {
    throw_errno(fmt::format("cannot set the carrier of {}", name()));
  }
}

void Tap::set_mac(const MacAddress& mac) {
  if (!request_mac(fd_, mac) && errno != EBADFD) {
    throw_errno(fmt::format("cannot give {} the address {}", name(), format_mac(mac)));
  }
}

TapOffloads Tap::set_offloads(TapOffloads wanted) {
  if (!wanted.checksum) wanted = {};
  unsigned long flags = 0;
  if (wanted.checksum) flags |= TUN_F_CSUM;
  if (wanted.tso4) flags |= TUN_F_TSO4;
  if (wanted.tso6) flags |= TUN_F_TSO6;
  if (wanted.udp_segmentation &&
      io_control(fd(), TUNSETOFFLOAD, flags | tun_udp_segmentation) == 0) {
    return wanted;
  }
  wanted.udp_segmentation = false;
  return io_control(fd(), TUNSETOFFLOAD, flags) == 0 ? wanted : TapOffloads{};
}

std::optional<LinkModes> Tap::modes() const {
  const Fd socket = open_socket_beside();
  return socket ? link_modes(current_name().value_or(""), socket.get()) : std::nullopt;
}

std::optional<ActiveOffloads> Tap::offloads() const {
  const Fd socket = open_socket_beside();
  return socket ? active_offloads(current_name().value_or(""), socket.get()) : std::nullopt;
}

bool Tap::set_modes(const LinkModes& modes) {
  const Fd socket = open_socket_beside();
  return socket && !set_link_modes(current_name().value_or(""), modes, socket.get());
}

bool Tap::change(const LinkChange& change) {
  const auto now = link();
  Fd socket = open_socket_beside();
  if (!now || !socket) return false;
  try {
    Netlink netlink(std::move(socket));
    change_link(netlink, now->index, change);
    return true;
  } catch (const NetlinkError& error) {
    log::debug(fmt::format("cannot change {}: {}", now->name, error.what()));
    return false;
  }
}

}  // namespace usbeth::netlink
