// A TAP interface. The owner reads and writes frames on fd().
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "netlink/ethtool.hpp"
#include "netlink/link.hpp"
#include "usbeth/fd.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::netlink {

struct TapOptions {
  bool virtio_header = false;  // 10 bytes, in host byte order, come before each frame
  bool carrier = true;         // at the start
  bool backpressure = false;   // a full ring stops the queue, where the kernel can do that
  bool napi = false;           // on a new interface, writes go through NAPI and GRO
  bool packet_info = false;    // 4 bytes of it come before each frame
  int index = 0;               // for a new interface; by default the kernel's choice
};

// What the reader of the TAP will finish for the stack. Segmentation needs `checksum`.
struct TapOffloads {
  bool checksum = false;
  bool tso4 = false;
  bool tso6 = false;
  bool udp_segmentation = false;
  bool operator==(const TapOffloads&) const = default;
};

// Throws UsageError unless `name` can name an interface.
void check_tap_name(std::string_view name);
// Throws Error, with the remedy, unless /dev/net/tun can be opened.
void check_tun_device();

// `flag` is such as IFLA_TUN_VNET_HDR.
bool has_tun_flag(const Link& link, std::uint16_t flag);
bool is_persistent_tap(const Link& link);

// Every call follows the interface through a rename or a move to another network namespace.
class Tap {
 public:
  // Creates the interface, which is down and goes away with this object, or attaches to a
  // persistent one, which keeps what is changed; see undo::remember_tap.
  explicit Tap(std::string_view name, TapOptions options = {});
  ~Tap();
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;

  int fd() const { return fd_.get(); }  // non-blocking
  // The name and the index that it had at the start.
  const std::string& name() const { return found_.name; }
  int index() const { return found_.index; }
  bool persistent() const { return persistent_; }
  // Whether backpressure was asked for and granted. Without it a full ring drops frames.
  bool backpressure() const { return backpressure_; }

  bool has_napi() const { return napi_; }

  bool deleted() const;
  // Its settings now. Nothing if it was deleted, or moved where this process may not look.
  std::optional<Link> link() const;
  std::optional<LinkModes> modes() const;
  std::optional<ActiveOffloads> offloads() const;

  // These need no privilege, and do nothing once the interface is deleted.
  void set_carrier(bool on);
  void set_mac(const MacAddress& mac);
  // Returns what the kernel accepted.
  TapOffloads set_offloads(TapOffloads wanted);

  // These need CAP_NET_ADMIN, and return whether the kernel made the change.
  // The first only changes what ethtool shows; a speed of 0 is unknown.
  bool set_modes(const LinkModes& modes);
  bool change(const LinkChange& change);

  // A routing socket in the interface's namespace, or none.
  Fd open_socket_beside() const;

 private:
  std::optional<std::string> current_name() const;

  Fd fd_;
  Link found_;
  bool persistent_ = false;
  bool backpressure_ = false;
  bool napi_ = false;
  int found_header_size_ = 0;
};

}  // namespace usbeth::netlink
