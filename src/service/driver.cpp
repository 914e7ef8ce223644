#include "service/driver.hpp"

#include <fmt/core.h>

#include "service/owners_settings.hpp"
#include "service/startup.hpp"
#include "service/status.hpp"
#include "service/waiting.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {

Driver::Driver(EventLoop& loop, Config& config, DrivenAdapter& adapter, netlink::Tap& tap,
               NapiThread& napi)
    : loop_(loop),
      config_(config),
      adapter_(adapter),
      tap_(tap),
      napi_(napi),
      tap_link_(tap, config.engine.chip.link, adapter.identity().top_mbit),
      server_(loop, config.tap,
              [this](std::string_view request, bool trusted) { return answer(request, trusted); }),
      port_(tap.fd(), config.tap_port, tap.backpressure(), napi.id()),
      runner_(loop, adapter.source(), adapter.family(), port_, config.engine,
              {.link_changed = [this](const LinkState& link) { show_link(link); },
               .port_thread_wanted = [this](bool wanted) { napi_.set_wanted(wanted); },
               .congested = [this] { backpressure_.begin(); }}) {
  tap.set_offloads({.checksum = true, .tso4 = true, .tso6 = true, .udp_segmentation = true});
  takeover::Takeover* takeover = adapter.takeover();
  if (takeover != nullptr) takeover->check_mtu(start_.traits.max_mtu);
  inherit_offloads(takeover != nullptr ? takeover->tuning() : netlink::DriverTuning{},
                   config.tap_port, config.tap, adapter.tap_journal());
  bring_tap_up();
  watch_.emplace(loop, tap_, [this](const netlink::LinkSettings& settings) { follow(settings); });
  follow(watch_->current());
  lockout_guard_.emplace(loop, takeover, runner_, &switches_);
  if (takeover != nullptr) {
    const takeover::Alarm& alarm = takeover->alarm();
    alarm_watch_ =
        loop.watch(alarm.fd(), EventLoop::Ready::read, [&alarm] { throw Error(alarm.reason()); });
  }
  log::info(fmt::format("{}: driving the {}", config.tap, describe(adapter, start_)));
}

void Driver::run(std::unique_ptr<Supervisor> supervisor) {
  supervisor->set_relay([this](const std::function<void()>& send) {
    runner_.to_engine([send](engine::Engine&) { send(); });
  });
  runner_.run([&] {
    // The loop would not hear of a deletion during the bring-up.
    if (!tap_.deleted()) loop_.run();
    exit_requested = true;
    // The last look at the TAP's settings may take seconds, and frames keep moving meanwhile.
    if (!tap_.deleted()) upkeep_.settings.reset();
  });
}

void Driver::bring_tap_up() {
  takeover::Takeover* takeover = adapter_.takeover();
  const MacAddress mac = config_.mac.value_or(station_address(adapter_, start_));
  const auto link = [this] { return tap_.link().value_or(netlink::Link{.up = true}); };
  // The network's set-up, or a bond, may have chosen the address of an early TAP.
  if (!config_.request.tap_came_first ||
      (link().mac == early_address(config_) && link().master == 0)) {
    tap_.set_mac(mac);
  }
  if (takeover != nullptr) upkeep_ = takeover->configure_tap(tap_, mac, adapter_.tap_journal());
  if (link().up) return;
  if (takeover != nullptr && takeover->tap_keeps_state()) {
    log::info(
        fmt::format("{0} is down until it is set up, as by `ip link set {0} up`", config_.tap));
  } else if (!tap_.change({.up = true})) {
    log::warning(fmt::format("cannot bring {0} up; run: sudo ip link set {0} up", config_.tap));
  }
}

void Driver::show_link(const LinkState& link) {
  link_ = link;
  follow_link_modes();
  tap_.set_carrier(link.up);
}

void Driver::follow_link_modes() {
  runner_.to_engine([options = tap_link_.update(link_)](engine::Engine& engine) {
    engine.set_link_options(options);
  });
}

void Driver::follow(const netlink::LinkSettings& settings) {
  if (settings.deleted) return loop_.stop();
  // A TAP accepts any MTU, so one that is too large can only be set back.
  const unsigned limit = start_.traits.max_mtu;
  if (settings.mtu <= limit) {
    mtu_ = settings.mtu;
  } else {
    log::warning(fmt::format("the {} cannot do MTU {}; give at most {}. {} stays at {}",
                             adapter_.identity().name, settings.mtu, limit, config_.tap, mtu_));
    tap_.change({.mtu = mtu_});
  }
  if (settings.offloads) switches_.follow(*settings.offloads);
  const MacSettings mac{settings.mac, mtu_, settings.promiscuous};
  runner_.to_engine([this, mac](engine::Engine& engine) {
    port_.set_promiscuous(mac.promiscuous);
    engine.configure(mac);
  });
  follow_link_modes();
}

std::string Driver::answer(std::string_view request, bool trusted) {
  handle_request(request, trusted, adapter_, runner_);
  PortStatus port{.tap = config_.tap_port, .napi_thread = napi_.is_on()};
  port.tap.coalesce = switches_.coalesces();
  port.tap.io_uring = port_.uses_io_uring();
  return status_json(config_.tap, adapter_, runner_.snapshot(), port, started_);
}

}  // namespace usbeth::service
