// Tells systemd that the driver is ready, that its loop still turns, and that it stops.
#pragma once

#include <functional>
#include <memory>

#include "usbeth/event_loop.hpp"

namespace usbeth::service {

// Does nothing unless a service manager has set NOTIFY_SOCKET.
class Supervisor {
 public:
  explicit Supervisor(EventLoop& loop);
  ~Supervisor();

  // From now on each sign of life is sent by the function that `relay` is given, so that it also
  // shows that another thread still runs.
  void set_relay(std::function<void(std::function<void()>)> relay) { relay_ = std::move(relay); }

 private:
  Duration period_{};
  std::function<void(std::function<void()>)> relay_ = [](const auto& send) { send(); };
  std::unique_ptr<EventLoop::Timer> timer_;
};

}  // namespace usbeth::service
