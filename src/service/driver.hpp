// The driver of one TAP, once it has its adapter: the engine, and what the control thread does for
// it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "control/server.hpp"
#include "engine/runner.hpp"
#include "netlink/link_watch.hpp"
#include "service/backpressure.hpp"
#include "service/driven_adapter.hpp"
#include "service/lockout_guard.hpp"
#include "service/napi_thread.hpp"
#include "service/supervisor.hpp"
#include "service/tap_link.hpp"
#include "tap/tap_port.hpp"

namespace usbeth::service {

// Each member needs those before it, so their order matters.
class Driver {
 public:
  // Starts the chip, and sets the TAP up.
  Driver(EventLoop& loop, Config& config, DrivenAdapter& adapter, netlink::Tap& tap,
         NapiThread& napi);

  // Until the loop is stopped, or the TAP is deleted.
  void run(std::unique_ptr<Supervisor> supervisor);

 private:
  void bring_tap_up();
  void show_link(const LinkState& link);
  void follow(const netlink::LinkSettings& settings);
  void follow_link_modes();
  std::string answer(std::string_view request, bool trusted);

  EventLoop& loop_;
  Config& config_;
  DrivenAdapter& adapter_;
  netlink::Tap& tap_;
  NapiThread& napi_;
  TimePoint started_ = loop_.now();
  unsigned mtu_ = 1500;
  LinkState link_;
  TapLink tap_link_;
  control::Server server_;
  tap::TapPort port_;  // the engine's
  engine::Runner runner_;
  engine::Snapshot start_ = runner_.snapshot();
  OffloadSwitches switches_{runner_, port_, config_.tap_port.coalesce};
  Backpressure backpressure_{loop_, tap_, runner_};
  takeover::TapUpkeep upkeep_;
  std::optional<netlink::LinkWatch> watch_;
  std::optional<LockoutGuard> lockout_guard_;
  std::unique_ptr<EventLoop::Watch> alarm_watch_;
};

}  // namespace usbeth::service
