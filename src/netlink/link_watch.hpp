// Tells a driver what the user has done to its TAP.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "netlink/tap.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::netlink {

struct LinkSettings {
  bool up = false;
  std::uint32_t mtu = 0;
  MacAddress mac{};
  bool promiscuous = false;
  bool deleted = false;  // final; the other fields keep their last values
  std::optional<LinkModes> modes;
  std::optional<ActiveOffloads> offloads;
  bool operator==(const LinkSettings&) const = default;
};

// Follows the TAP into other network namespaces. Where it lacks the privilege for that, the
// settings stay as last seen, and only deletion is reported.
class LinkWatch {
 public:
  using Listener = std::function<void(const LinkSettings&)>;

  // The loop calls the listener after each change, never the constructor. The listener may
  // destroy the watch. The TAP must outlive the watch.
  LinkWatch(EventLoop& loop, const Tap& tap, Listener listener);

  const LinkSettings& current() const { return current_; }

 private:
  LinkSettings read() const;
  void refresh();

  const Tap& tap_;
  Listener listener_;
  LinkSettings current_;
  Fd notifications_;
  std::unique_ptr<EventLoop::Watch> watch_;
  std::unique_ptr<EventLoop::Timer> timer_;
};

}  // namespace usbeth::netlink
