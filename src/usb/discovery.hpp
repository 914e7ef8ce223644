// The machine's USB devices, read from sysfs. This needs no privilege and no udevd, and wakes
// no device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/system_files.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::usb {

struct Interface {
  int number = 0;
  std::string driver;  // empty if none is bound; "usbfs" if a program has claimed it
};

struct Device {
  UsbDeviceInfo info;
  std::string manufacturer;
  std::uint32_t speed_mbit = 0;
  int bus = 0;
  int address = 0;        // changes with each replug
  int configuration = 0;  // 0 if it has none
  std::vector<Interface> interfaces;
  std::string network_interface;  // empty if it has none in this network namespace
  int network_index = 0;
  std::string controller_driver;  // such as "xhci_hcd"

  std::string node() const;           // in /dev/bus/usb
  std::string kernel_driver() const;  // empty if none is bound
  bool claimed() const;               // by a program, through usbfs
};

// In order of port, without root hubs. Empty on a machine with no USB.
std::vector<Device> list_devices(const host::SystemFiles& files = {});
std::optional<Device> find_device(std::string_view port, const host::SystemFiles& files);
// The same adapter as it is now, if it is in its port.
std::optional<Device> find_again(const UsbDeviceInfo& adapter, const host::SystemFiles& files = {});

// Whether a driver of the kernel's has given it one. Wi-Fi does not count.
bool has_ethernet_interface(const Device& device, const host::SystemFiles& files = {});

// Such as "2-1" or "1-1.4.2".
bool is_port_path(std::string_view text);

}  // namespace usbeth::usb
