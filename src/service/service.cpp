#include "service/service.hpp"

#include <fmt/core.h>

#include "control/server.hpp"
#include "datapath/datapath.hpp"
#include "host/threads.hpp"
#include "netlink/link_watch.hpp"
#include "netlink/tap.hpp"
#include "service/startup.hpp"
#include "service/status.hpp"
#include "service/supervisor.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

// Each member needs those before it, so their order matters.
class Driver {
 public:
  Driver(EventLoop& loop, Config& config, DrivenAdapter& adapter)
      : loop_(loop),
        config_(config),
        adapter_(adapter),
        tap_(config.tap, {.virtio_header = true, .carrier = false, .backpressure = true}),
        server_(
            loop, config.tap,
            [this](std::string_view request, bool trusted) { return answer(request, trusted); }),
        datapath_(loop, adapter.source(), adapter.family(), tap_.fd(), offer_offloads(),
                  [this](const LinkState& link) { show_link(link); }) {
    bring_tap_up();
    watch_.emplace(loop, tap_, [this](const netlink::LinkSettings& settings) { follow(settings); });
    follow(watch_->current());
    lockout_guard_ = start_lockout_guard(loop, adapter, datapath_);
    log::info(fmt::format("{}: driving the {}", config.tap, describe(adapter, datapath_)));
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
    tap_.set_mac(config_.mac.value_or(station_address(adapter_, datapath_)));
    tap_.set_speed(0, false);
    if (takeover != nullptr)
      lease_keeper_ = takeover->configure_tap(tap_.name(), adapter_.tap_journal());
    const auto link = tap_.link();
    if (link && !link->up && !tap_.change({.up = true})) {
      log::warning(fmt::format("cannot bring {0} up; run: sudo ip link set {0} up", config_.tap));
    }
  }

  void show_link(const LinkState& link) {
    tap_.set_speed(link.mbit, link.full_duplex);
    tap_.set_carrier(link.up);
  }

  void follow(const netlink::LinkSettings& settings) {
    if (settings.deleted) {
      log::info(fmt::format("{} was deleted", config_.tap));
      loop_.stop();
      return;
    }
    // A TAP accepts any MTU, so one that is too large can only be set back.
    const unsigned limit = datapath_.traits().max_mtu;
    if (settings.mtu <= limit) {
      mtu_ = settings.mtu;
    } else {
      log::warning(fmt::format("the {} cannot do MTU {}; give at most {}. {} stays at {}",
                               adapter_.identity().name, settings.mtu, limit, config_.tap, mtu_));
      tap_.change({.mtu = mtu_});
    }
    datapath_.configure({settings.mac, mtu_, settings.promiscuous});
  }

  std::string answer(std::string_view request, bool trusted) {
    if (request != "stats") change(request, trusted);
    return status_json(config_, adapter_, datapath_, started_, loop_.now());
  }

  void change(std::string_view request, bool trusted) {
    if (!trusted) throw Error("only root and the driver's own user may change it");
    datapath::Probes& probes = datapath_.probes();
    if (request == "probes on" || request == "probes off") {
      probes.on = request == "probes on";
    } else if (request == "probes reset") {
      probes.phases = {};
    } else if (request.starts_with("fault ") && adapter_.emulator() != nullptr) {
      // As lab-fault does in the lab, for tests that must first get their traffic going.
      adapter_.emulator()->inject(emu::parse_fault_kind(request.substr(request.find(' ') + 1)));
    } else {
      throw Error("this driver does not know that request");
    }
  }

  EventLoop& loop_;
  Config& config_;
  DrivenAdapter& adapter_;
  TimePoint started_ = loop_.now();
  unsigned mtu_ = 1500;
  netlink::Tap tap_;
  control::Server server_;
  datapath::Datapath datapath_;
  std::unique_ptr<takeover::LeaseKeeper> lease_keeper_;
  std::optional<netlink::LinkWatch> watch_;
  std::unique_ptr<EventLoop::Timer> lockout_guard_;
};

}  // namespace

void run(Config config) {
  netlink::check_tap_name(config.tap);
  with_adapter(config, [&](EventLoop& loop, DrivenAdapter& adapter) {
    config.datapath.delivery_thread = host::cores_of(0).size() > 1;
    undo::remember_tap(adapter.tap_journal(), config.tap);
    const Driver driver(loop, config, adapter);
    const Supervisor supervisor(loop);
    loop.run();
  });
}

}  // namespace usbeth::service
