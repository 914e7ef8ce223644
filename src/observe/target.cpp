#include "observe/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/client.hpp"
#include "netlink/link.hpp"
#include "usb/discovery.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::observe {

DriverStatus ask_driver(const std::string& tap) {
  std::string reply;
  try {
    reply = control::ask(tap, "stats");
  } catch (const Error&) {
    return {};
  }
  const auto json = nlohmann::json::parse(reply, nullptr, false);
  if (!json.is_object()) return {};
  DriverStatus status;
  const auto flat = json.flatten();
  for (const auto& [pointer, value] : flat.items()) {
    if (value.is_null()) continue;
    std::string name = pointer.substr(1);
    std::ranges::replace(name, '/', '.');
    if (value.is_number_unsigned()) status.numbers[name] = value.get<std::uint64_t>();
    status.texts[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return status;
}

namespace {

bool has_interface(const std::string& name, const host::SystemFiles& files) {
  // Netlink too, because /sys may show another network namespace.
  netlink::Netlink netlink;
  return netlink::is_interface_name(name) &&
         (files.exists("/sys/class/net/" + name) || find_link(netlink, name));
}

Target driver_target(const std::string& name, const host::SystemFiles& files) {
  auto status = ask_driver(name).texts;
  Target target{.interface = name, .usbeth = !status.empty()};
  // An emulator in usbeth's own process is on no bus.
  if (target.usbeth && status["adapter.emulated"] == "false") {
    target.usb_port = status["adapter.port"];
    target.controller = host::controller_of_port(target.usb_port, files);
  }
  return target;
}

}  // namespace

Target find_target(const std::string& interface, const host::SystemFiles& files) {
  if (!has_interface(interface, files)) {
    throw Error(fmt::format("there is no interface '{}'; see `ip link`", interface));
  }
  Target target{.interface = interface,
                .usb_port = host::usb_port_of_interface(interface, files),
                .controller = host::controller_of_interface(interface, files)};
  if (target.controller) return target;
  Target driver = driver_target(interface, files);
  return driver.usbeth ? driver : target;
}

Target find_target_or_driver(const std::string& name, const host::SystemFiles& files) {
  if (!has_interface(name, files)) {
    if (Target driver = driver_target(name, files); driver.usbeth) return driver;
  }
  return find_target(name, files);
}

std::vector<std::string> list_adapter_names() {
  std::vector<std::string> names = control::list_running();
  for (const usb::Device& device : usb::list_devices()) {
    if (usb::has_ethernet_interface(device) && has_interface(device.network_interface, {})) {
      names.push_back(device.network_interface);
    }
  }
  return names;
}

std::vector<Target> list_adapter_targets() {
  std::vector<Target> targets;
  for (const auto& name : list_adapter_names()) {
    try {
      targets.push_back(find_target(name));
    } catch (const Error& error) {
      log::debug(error.what());  // it has no interface here
    }
  }
  return targets;
}

Speeds read_speeds(const Target& target, const host::SystemFiles& files) {
  Speeds speeds;
  if (const auto device = usb::find_device(target.usb_port, files);
      device && device->speed_mbit > 0)
    speeds.usb_mbit = device->speed_mbit;
  if (target.usbeth) {
    DriverStatus status = ask_driver(target.interface);
    if (status.texts["link.up"] == "true") speeds.link_mbit = status.numbers["link.mbit"];
    if (status.texts["adapter.emulated"] == "true")
      speeds.usb_mbit = status.texts["adapter.usb_speed"] == name_of(UsbSpeed::super) ? 5000 : 480;
  } else if (const std::string folder = "/sys/class/net/" + target.interface;
             files.read(folder + "/carrier") == "1") {  // without it r8152 reports 10 Mbit/s
    if (const auto mbit = files.read_number(folder + "/speed"); mbit > 0U) speeds.link_mbit = *mbit;
  }
  return speeds;
}

std::string usb_port_of(const Target& target) {
  if (!target.usb_port.empty()) return target.usb_port;
  if (!target.usbeth) throw Error(target.interface + " is not a USB adapter; see `usbeth list`");
  throw Error(target.interface + " runs with --emulate, on no USB bus; use `usbeth-lab run`");
}

}  // namespace usbeth::observe
