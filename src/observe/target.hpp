// What stands behind an interface's name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/controller.hpp"
#include "host/system_files.hpp"

namespace usbeth::observe {

struct Target {
  std::string interface;
  bool usbeth = false;   // it is the TAP of a running usbeth
  std::string usb_port;  // empty unless its traffic crosses a USB bus
  std::optional<host::Controller> controller;
};

// Takes a kernel driver's interface or usbeth's TAP. Throws Error if there is none of that name.
Target find_target(const std::string& interface, const host::SystemFiles& files = {});

// The same, or else a running usbeth by its own name: a capture, or a driver whose TAP has been
// renamed or moved.
Target find_target_or_driver(const std::string& name, const host::SystemFiles& files = {});
// The names that this takes for adapters.
std::vector<std::string> list_adapter_names();

// The interface of every USB Ethernet adapter, and the TAP of every running usbeth.
std::vector<Target> list_adapter_targets();

// Throws Error, with the reason, if it has none.
std::string usb_port_of(const Target& target);

struct Speeds {
  std::optional<double> link_mbit;  // empty without a link
  std::optional<double> usb_mbit;
};
Speeds read_speeds(const Target& target, const host::SystemFiles& files = {});

// `usbeth stats --json` of a TAP, by names such as "rx.drops.tap_down".
struct DriverStatus {
  std::map<std::string, std::uint64_t> numbers;  // the whole ones
  std::map<std::string, std::string> texts;      // every value, numbers too
};

// Empty if the driver does not answer.
DriverStatus ask_driver(const std::string& tap);

}  // namespace usbeth::observe
