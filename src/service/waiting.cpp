#include "service/waiting.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "drivers/families.hpp"
#include "host/process.hpp"
#include "netlink/identity.hpp"
#include "service/machine.hpp"
#include "service/naming.hpp"
#include "takeover/restore.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

std::vector<usb::Adapter> adapters_for(const takeover::Request& request) {
  const auto families = drivers::families();
  return usb::find_adapters(usb::list_devices(), families,
                            takeover::selector_of(request, families));
}

std::optional<std::string> named_port(const Config& config) {
  return port_called(config.tap, adapters_for(config.request), survey_interfaces(config.tap));
}

class Readiness {
 public:
  explicit Readiness(const Config& config) : config_(config), request_(config.request) {}

  // What to wait for, or empty to go ahead. Reasons to refuse are left to the takeover.
  std::string missing() {
    if (config_.by_name) {
      request_.selector.port = named_port(config_);
      if (!request_.selector.port) return without_end("an adapter called " + config_.tap);
    }
    const auto adapters = adapters_for(request_);
    if (adapters.empty()) return without_end("the adapter");
    const usb::Device& device = adapters.front().device;
    if (adapters.size() > 1 || device.claimed()) return {};
    if (device.network_index == 0) return for_seconds(3, "the kernel's driver");
    if (std::exchange(settled_, device.network_index) != device.network_index) {
      netlink::await_udev(device.network_index);
      return missing();  // udev may have renamed it
    }
    netlink::Netlink netlink;
    const auto link = netlink::find_link(netlink, device.network_index);
    if (!link || request_.tap_came_first) return {};
    return netlink::is_set_up(link->index) ? missing_answer(*link) : missing_profile(*link);
  }

 private:
  std::string without_end(std::string what) {
    since_ = host::now();
    return what;
  }

  std::string for_seconds(double patience, const std::string& what) const {
    return host::now() - since_ < patience ? what : "";
  }

  // The TAP gets a copy of NetworkManager's profile, which that chooses only once there is a link.
  std::string missing_profile(const netlink::Link& link) {
    if (!netlink::network_manager::is_running()) return {};
    if (link.up && !link.carrier) return without_end("a link on " + link.name);
    if (netlink::network_manager::active_profile(link, true)) return {};
    return for_seconds(10, "NetworkManager");
  }

  // Otherwise the lockout guard would undo the takeover.
  std::string missing_answer(const netlink::Link& link) {
    const auto users = netlink::find_interface_users(link.index);
    if (!users.any() || !(request_.consent.uplink || request_.consent.force)) return {};
    if (!link.carrier) return without_end("a link on " + link.name);
    if (!probe_ || probed_ != users.first_hops) {
      probed_ = users.first_hops;
      probe_.emplace(probed_);
    }
    if (probe_->hosts().empty() || probe_->answered()) return {};
    return without_end("an answer from " + netlink::format_ip(probe_->hosts().front().ip));
  }

  const Config& config_;
  takeover::Request request_;
  double since_ = host::now();
  int settled_ = 0;  // the index of the interface that udev has finished with
  std::vector<netlink::NeighbourAddress> probed_;
  std::optional<netlink::NeighbourProbe> probe_;
};

}  // namespace

MacAddress early_address(const Config& config) {
  return config.mac.value_or(substitute_address({.port = config.tap}));
}

void restore_candidates(const Config& config) {
  for (const auto& [device, family] : adapters_for(config.request)) {
    if (!device.claimed()) takeover::restore_before_start(device.info.port);
  }
}

std::string require_named_port(const Config& config) {
  if (auto port = named_port(config)) return *port;
  throw Error(fmt::format(
      "no adapter that matches the options is called {}; plug it in, or add --wait, or choose one "
      "with --port (`usbeth list` shows them)",
      config.tap));
}

std::unique_ptr<netlink::Tap> make_early_tap(Config& config, netlink::TapOptions options) {
  netlink::Netlink netlink;
  const auto has_interface = [](const usb::Adapter& each) {
    return each.device.network_index != 0;
  };
  if (config.tap.empty()) {
    if (std::ranges::any_of(adapters_for(config.request), has_interface)) return nullptr;
    config.tap = netlink::unused_name("eth");
  }
  if (netlink::find_link(netlink, config.tap)) return nullptr;
  if (config.by_name && !is_recognisable(config.tap)) {
    log::warning(fmt::format(
        "without --port, only its name tells which adapter is {}, so the TAP cannot come first",
        config.tap));
    return nullptr;
  }
  const double since = host::now();
  auto tap = std::make_unique<netlink::Tap>(config.tap, options);
  netlink::await_udev(tap->index(), since);
  tap->set_mac(early_address(config));
  config.request.tap = config.tap;
  config.request.tap_came_first = true;
  return tap;
}

bool await_adapter(MainLoop& main, const Config& config, const std::function<bool()>& on_wait) {
  constexpr auto period = std::chrono::milliseconds(500);
  Readiness readiness(config);
  std::string told;
  // The first pause is not logged, because even a gateway that is up needs it to answer the probe.
  for (bool first = true;; first = false) {
    const std::string missing = readiness.missing();
    if (missing.empty()) return true;
    if (!first) {
      if (std::exchange(told, missing) != missing) log::info("waiting for " + missing);
      if (!on_wait()) return false;
    }
    if (!main.pause(period)) return false;
  }
}

}  // namespace usbeth::service
