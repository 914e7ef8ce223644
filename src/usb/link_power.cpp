#include "usb/link_power.hpp"

#include <fmt/core.h>

namespace usbeth::usb {

std::vector<PowerSwitch> find_power_switches(std::string_view port,
                                             const host::SystemFiles& files) {
  const std::string device = fmt::format("/sys/bus/usb/devices/{}", port);
  std::vector<PowerSwitch> switches;
  // USB 3's belongs to the hub's port. By that path it can be reached while the adapter is away.
  const std::string usb3 = files.resolve(device + "/port/usb3_lpm_permit");
  if (const auto permit = usb3.empty() ? std::nullopt : files.read(usb3); permit && permit != "0") {
    switches.push_back({usb3, *permit});
  }
  const std::string usb2 = device + "/power/usb2_hardware_lpm";
  if (files.read(usb2) == "enabled") switches.push_back({usb2, "1"});
  return switches;
}

std::vector<std::string> switch_off(const std::vector<PowerSwitch>& switches,
                                    const host::SystemFiles& files) {
  std::vector<std::string> problems;
  for (const PowerSwitch& each : switches) {
    if (const auto error = files.write(each.path, "0"); error && files.exists(each.path)) {
      problems.push_back(
          fmt::format("cannot switch USB link power management off ({}), so the adapter may "
                      "stall; run: echo 0 | sudo tee {}",
                      error.message(), each.path));
    }
  }
  return problems;
}

}  // namespace usbeth::usb
