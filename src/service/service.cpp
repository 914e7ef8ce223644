#include "service/service.hpp"

#include <fmt/core.h>

#include "control/server.hpp"
#include "host/process.hpp"
#include "netlink/identity.hpp"
#include "netlink/tap.hpp"
#include "service/driver.hpp"
#include "service/naming.hpp"
#include "service/startup.hpp"
#include "service/waiting.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

std::unique_ptr<netlink::Tap> make_tap(EventLoop& loop, const std::string& name,
                                       DrivenAdapter& adapter, netlink::TapOptions options) {
  undo::remember_tap(adapter.tap_journal(), name);
  if (adapter.takeover() != nullptr)
    options.index = adapter.takeover()->vacate(loop, adapter.tap_journal());
  const double since = host::now();
  auto tap = std::make_unique<netlink::Tap>(name, options);
  if (options.index != 0) netlink::await_udev(options.index, since);
  return tap;
}

bool log_if_deleted(const netlink::Tap& tap) {
  if (!tap.deleted()) return false;
  log::info(fmt::format("{} was deleted", tap.name()));
  return true;
}

class Service {
 public:
  explicit Service(Config config) : config_(std::move(config)) {
    if (config_.early || config_.by_name) restore_candidates(config_);
    if (config_.early) early_tap_ = make_early_tap(config_, tap_options_);
    if (early_tap_) early_link_.emplace(*early_tap_, config_.engine.chip.link);
  }

  void run() {
    log::RateLimit failures;
    while (!(config_.wait || config_.early) || wait()) {
      try {
        return drive();
      } catch (const UsageError&) {
        throw;
      } catch (const Error& error) {
        // An early TAP has settings and an index that a new start would not have.
        if (!early_tap_) throw;
        if (log_if_deleted(*early_tap_)) return;
        failures.write(log::Level::warning, fmt::format("{}; trying again", error.what()),
                       loop_.now());
      }
      report_ready();
      if (!main_.pause(std::chrono::seconds(5))) return;
    }
  }

 private:
  void report_ready() {
    if (!supervisor_) supervisor_ = std::make_unique<Supervisor>(loop_);
  }

  bool wait() {
    std::optional<control::Server> server;
    if (early_tap_) {
      server.emplace(loop_, config_.tap, [this](std::string_view, bool) -> std::string {
        throw Error(fmt::format("the driver of {} is waiting for its adapter", config_.tap));
      });
    }
    return await_adapter(main_, config_, [this] {
      report_ready();
      return !(early_tap_ && log_if_deleted(*early_tap_));
    });
  }

  void drive() {
    Config config = config_;
    if (config.by_name) config.request.selector.port = require_named_port(config);
    if (early_link_) config.engine.chip.link = early_link_->update({});
    with_adapter(main_, config, [&](DrivenAdapter& adapter, const Privileged& privileged) {
      auto tap = early_tap_ ? nullptr : make_tap(loop_, config.tap, adapter, tap_options_);
      netlink::Tap& driven = early_tap_ ? *early_tap_ : *tap;
      // An early TAP keeps its thread through a start that fails.
      if (!napi_) napi_.emplace(driven, privileged.cores.napi, config.placement);
      privileged.drop();
      config.engine.receive_cpus = privileged.cores.receive;
      Driver driver(loop_, config, adapter, driven, *napi_);
      early_link_.reset();
      if (early_tap_) tap = std::move(early_tap_);  // it must be gone before the hand-back
      report_ready();
      driver.run(std::move(supervisor_));
      log_if_deleted(*tap);
    });
  }

  Config config_;
  netlink::TapOptions tap_options_{.virtio_header = true,
                                   .carrier = false,
                                   .backpressure = true,
                                   .napi = can_use_napi_thread(config_.placement)};
  MainLoop main_;
  EventLoop& loop_ = main_.loop();
  std::unique_ptr<Supervisor> supervisor_;
  std::unique_ptr<netlink::Tap> early_tap_;
  std::optional<TapLink> early_link_;
  std::optional<NapiThread> napi_;
};

}  // namespace

void run(Config config) {
  if (config.emulation && config.tap.empty()) {
    config.tap = netlink::unused_name(config.emulation->wire.starts_with("tap") ? "eth" : "tap");
  }
  if (!config.tap.empty()) netlink::check_tap_name(config.tap);
  config.request.tap = config.tap;
  const LinkOptions& link = config.engine.chip.link;
  config.request.sets_speed = link.mbit || link.full_duplex;
  config.by_name = (config.as_unit || config.wait || config.early) && !config.emulation &&
                   !config.request.selector.port && is_adapters_name(config.tap);
  Service(std::move(config)).run();
}

}  // namespace usbeth::service
