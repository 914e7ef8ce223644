#include "service/service.hpp"

#include <fmt/core.h>

#include <future>

#include "control/server.hpp"
#include "datapath/datapath.hpp"
#include "host/process.hpp"
#include "host/threads.hpp"
#include "netlink/identity.hpp"
#include "netlink/link_watch.hpp"
#include "netlink/tap.hpp"
#include "service/lockout_guard.hpp"
#include "service/naming.hpp"
#include "service/owners_settings.hpp"
#include "service/startup.hpp"
#include "service/status.hpp"
#include "service/supervisor.hpp"
#include "service/tap_link.hpp"
#include "service/waiting.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::service {
namespace {

using namespace std::chrono_literals;

constexpr netlink::TapOptions tap_options{
    .virtio_header = true, .carrier = false, .backpressure = true};

std::unique_ptr<netlink::Tap> make_tap(EventLoop& loop, const std::string& name,
                                       DrivenAdapter& adapter) {
  undo::remember_tap(adapter.tap_journal(), name);
  netlink::TapOptions options = tap_options;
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

// Each member needs those before it, so their order matters.
class Driver {
 public:
  Driver(EventLoop& loop, Config& config, DrivenAdapter& adapter, netlink::Tap& tap)
      : loop_(loop),
        config_(config),
        adapter_(adapter),
        tap_(tap),
        tap_link_(tap, config.datapath.chip.link, adapter.identity().top_mbit),
        server_(
            loop, config.tap,
            [this](std::string_view request, bool trusted) { return answer(request, trusted); }),
        datapath_(loop, adapter.source(), adapter.family(), tap_.fd(), offer_offloads(),
                  [this](const LinkState& link) { show_link(link); }) {
    takeover::Takeover* takeover = adapter.takeover();
    if (takeover != nullptr) takeover->check_mtu(datapath_.traits().max_mtu);
    inherit_offloads(takeover != nullptr ? takeover->tuning() : netlink::DriverTuning{},
                     config.datapath, config.tap, adapter.tap_journal());
    bring_tap_up();
    watch_.emplace(loop, tap_, [this](const netlink::LinkSettings& settings) { follow(settings); });
    follow(watch_->current());
    lockout_guard_.emplace(loop, takeover, datapath_, &switches_);
    if (takeover != nullptr) {
      const takeover::Alarm& alarm = takeover->alarm();
      alarm_watch_ =
          loop.watch(alarm.fd(), EventLoop::Ready::read, [&alarm] { throw Error(alarm.reason()); });
    }
    log::info(fmt::format("{}: driving the {}", config.tap, describe(adapter, datapath_)));
  }

  // The last look at the TAP's settings may take seconds, so frames keep moving meanwhile.
  void finish() {
    if (!upkeep_.settings) return;
    const auto read = [this] {
      const SignalsBlocked blocked;
      return std::async(std::launch::async, [this] { upkeep_.settings.reset(); });
    }();
    const auto timer = loop_.timer([this] { loop_.stop(); });
    try {
      // Usually it is done at once, and an adapter that has hung is not asked again.
      for (auto wait = 500ms; read.wait_for(wait) != std::future_status::ready; wait = 0ms) {
        timer->start(20ms);
        loop_.run();
      }
    } catch (const Error& error) {
      log::debug(error.what());  // the hand-back follows anyway
    }
  }

 private:
  const datapath::Options& offer_offloads() {
    const netlink::TapOffloads taken =
        tap_.set_offloads({.checksum = true, .tso4 = true, .tso6 = true, .udp_segmentation = true});
    if (config_.datapath.coalesce_udp && !taken.udp_segmentation) {
      log::warning("--udp-gro needs Linux 6.2 or later, so datagrams are not merged");
      config_.datapath.coalesce_udp = false;
    }
    return config_.datapath;
  }

  void bring_tap_up() {
    takeover::Takeover* takeover = adapter_.takeover();
    const MacAddress mac = config_.mac.value_or(station_address(adapter_, datapath_));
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

  void show_link(const LinkState& link) {
    datapath_.set_link_options(tap_link_.update(link));
    tap_.set_carrier(link.up);
  }

  void follow(const netlink::LinkSettings& settings) {
    if (settings.deleted) return loop_.stop();
    // A TAP accepts any MTU, so one that is too large can only be set back.
    const unsigned limit = datapath_.traits().max_mtu;
    if (settings.mtu <= limit) {
      mtu_ = settings.mtu;
    } else {
      log::warning(fmt::format("the {} cannot do MTU {}; give at most {}. {} stays at {}",
                               adapter_.identity().name, settings.mtu, limit, config_.tap, mtu_));
      tap_.change({.mtu = mtu_});
    }
    if (settings.offloads) switches_.follow(*settings.offloads);
    datapath_.configure({settings.mac, mtu_, settings.promiscuous});
    datapath_.set_link_options(tap_link_.update(datapath_.link()));
  }

  std::string answer(std::string_view request, bool trusted) {
    obey(request, trusted, adapter_, datapath_);
    return status_json(config_.tap, adapter_, datapath_, started_, loop_.now());
  }

  EventLoop& loop_;
  Config& config_;
  DrivenAdapter& adapter_;
  TimePoint started_ = loop_.now();
  unsigned mtu_ = 1500;
  netlink::Tap& tap_;
  TapLink tap_link_;
  control::Server server_;
  datapath::Datapath datapath_;
  OffloadSwitches switches_{datapath_};
  takeover::TapUpkeep upkeep_;
  std::optional<netlink::LinkWatch> watch_;
  std::optional<LockoutGuard> lockout_guard_;
  std::unique_ptr<EventLoop::Watch> alarm_watch_;
};

class Service {
 public:
  explicit Service(Config config) : config_(std::move(config)) {
    if (config_.early || config_.by_name) restore_candidates(config_);
    if (config_.early) early_tap_ = make_early_tap(config_, tap_options);
    if (early_tap_) early_link_.emplace(*early_tap_, config_.datapath.chip.link);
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
    if (early_link_) config.datapath.chip.link = early_link_->update({});
    with_adapter(main_, config, [&](DrivenAdapter& adapter) {
      config.datapath.delivery_thread = host::cores_of(0).size() > 1;
      auto tap = early_tap_ ? nullptr : make_tap(loop_, config.tap, adapter);
      Driver driver(loop_, config, adapter, early_tap_ ? *early_tap_ : *tap);
      early_link_.reset();
      if (early_tap_) tap = std::move(early_tap_);  // it must be gone before the hand-back
      report_ready();
      const auto until_stopping = std::move(supervisor_);
      // The loop would not hear of a deletion during the bring-up.
      if (!tap->deleted()) loop_.run();
      exit_requested = true;
      if (!log_if_deleted(*tap)) driver.finish();
    });
  }

  Config config_;
  MainLoop main_;
  EventLoop& loop_ = main_.loop();
  std::unique_ptr<Supervisor> supervisor_;
  std::unique_ptr<netlink::Tap> early_tap_;
  std::optional<TapLink> early_link_;
};

}  // namespace

void run(Config config) {
  if (config.emulation && config.tap.empty()) {
    config.tap = netlink::unused_name(config.emulation->wire.starts_with("tap") ? "eth" : "tap");
  }
  if (!config.tap.empty()) netlink::check_tap_name(config.tap);
  config.request.tap = config.tap;
  const LinkOptions& link = config.datapath.chip.link;
  config.request.sets_speed = link.mbit || link.full_duplex;
  config.by_name = (config.as_unit || config.wait || config.early) && !config.emulation &&
                   !config.request.selector.port && is_adapters_name(config.tap);
  Service(std::move(config)).run();
}

}  // namespace usbeth::service
