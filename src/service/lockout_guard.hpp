// Undoes a takeover that has cut the machine off.
#pragma once

#include <memory>
#include <optional>

#include "datapath/datapath.hpp"
#include "takeover/takeover.hpp"

namespace usbeth::service {

// If the adapter carried a default route or SSH, the loop throws Error unless a gateway or an SSH
// peer answers a neighbour probe within 30 s. Where none can be asked, any received frame will do.
class LockoutGuard {
 public:
  // `takeover` may be null.
  LockoutGuard(EventLoop& loop, const takeover::Takeover* takeover,
               const datapath::Datapath& datapath);

 private:
  void check();

  EventLoop& loop_;
  const datapath::Datapath& datapath_;
  TimePoint started_ = loop_.now();
  std::optional<netlink::NeighbourProbe> probe_;
  std::unique_ptr<EventLoop::Timer> timer_ = loop_.timer([this] { check(); });
};

}  // namespace usbeth::service
