#include "netlink/ifupdown.hpp"

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "netlink/dhcp_clients.hpp"
#include "usbeth/error.hpp"

namespace usbeth::netlink::ifupdown {
namespace {

std::string unit_of(const std::string& interface) {
  return std::string(host::trimmed(
      host::output_if_any({"systemd-escape", "--template=ifup@.service", interface})));
}

// "running" while ifup is, and "exited" after it.
std::string state_of(const std::string& unit) {
  return std::string(
      host::trimmed(host::output_if_any({"systemctl", "show", "--value", "-p", "SubState", unit})));
}

}  // namespace

bool is_hotplugged(const std::string& interface) {
  const host::SystemFiles files;
  if (!files.exists("/run/systemd/system") || !files.exists("/run/network/ifstate." + interface))
    return false;
  const std::string state = state_of(unit_of(interface));
  return state == "exited" || state == "running";
}

void restart(const std::string& interface) {
  const std::string unit = unit_of(interface);
  host::output_of({"systemctl", "stop", unit}, 60);
  host::output_of({"systemctl", "start", unit});
  std::string state;
  const auto has_started = [&] {
    state = state_of(unit);
    return state != "running" || !find_dhcp_clients({{.name = interface}}).empty();
  };
  if (!host::wait_until(20, has_started, 0.1) || state == "failed")
    throw Error("see `systemctl status " + unit + "`");
}

bool await_configured(const std::string& interface, double seconds, const std::stop_token& stop) {
  const std::string unit = unit_of(interface);
  return host::wait_until(
      seconds, [&] { return stop.stop_requested() || state_of(unit) != "running"; }, 0.5);
}

}  // namespace usbeth::netlink::ifupdown
