#include "service/lockout_guard.hpp"

#include <fmt/core.h>

#include "usbeth/log.hpp"

namespace usbeth::service {

LockoutGuard::LockoutGuard(EventLoop& loop, const takeover::Takeover* takeover,
                           const datapath::Datapath& datapath)
    : loop_(loop), datapath_(datapath) {
  if (takeover == nullptr || !takeover->may_lock_out()) return;
  probe_.emplace(takeover->first_hops());
  if (probe_->hosts().empty()) probe_.reset();
  if (!probe_ && !takeover->tap_name().empty()) {
    log::warning("there is no gateway to probe, so only receiving is checked");
  }
  timer_->start({});
}

void LockoutGuard::check() {
  constexpr auto patience = std::chrono::seconds(30);
  if (probe_ ? datapath_.link().up && probe_->answered() : datapath_.counters().rx.frames != 0) {
    if (probe_) log::info("the uplink works both ways");
    return;
  }
  if (loop_.now() - started_ < patience) return timer_->start(std::chrono::milliseconds(250));
  throw Error(fmt::format("{} within {} s, so the takeover is undone",
                          probe_
                              ? netlink::format_ip(probe_->hosts().front().ip) + " did not answer"
                              : "nothing was received",
                          patience.count()));
}

}  // namespace usbeth::service
