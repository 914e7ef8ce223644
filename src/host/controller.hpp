// The device whose interrupts carry an interface's traffic: the USB host controller for an
// adapter, and the network card itself for any other.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/system_files.hpp"

namespace usbeth::host {

struct InterruptLine {
  unsigned number = 0;
  std::vector<std::string> handlers;
  std::vector<std::string> shared_with;  // the handlers that belong to other devices
  std::optional<unsigned> cpu;           // where it lands: by affinity, or else by its counts
  bool has_fired = false;
  bool stuck = false;  // see Interrupt::is_stuck
};

struct Controller {
  std::string path;  // under /sys/devices
  std::string name;  // such as "0000:01:00.0" or "xhci-hcd.0.auto"
  std::string driver;
  std::vector<unsigned> usb_buses;
  std::vector<InterruptLine> lines;

  // The cores that do its interrupt work. Spare vectors, which never fire, do not count.
  std::vector<unsigned> interrupt_cpus() const;
};

// `port` is a path such as "2-1.4". Unlike an interface, it stays while usbeth has the adapter.
std::optional<Controller> controller_of_port(std::string_view port, const SystemFiles& files = {});
// Empty for a virtual interface.
std::optional<Controller> controller_of_interface(std::string_view interface,
                                                  const SystemFiles& files);
// Empty if the interface is not on USB.
std::string usb_port_of_interface(std::string_view interface, const SystemFiles& files);

// The PCIe payload size in use, in bytes. Only root may read it.
std::optional<unsigned> pcie_payload(const Controller& controller, const SystemFiles& files);

}  // namespace usbeth::host
