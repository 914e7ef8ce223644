// USB link power management. The kernel's drivers forbid it and usbfs does not, so selecting an
// interface or a reset can switch it on, and these chips then lose transfers.
#pragma once

#include <string>
#include <vector>

#include "host/system_files.hpp"

namespace usbeth::usb {

// A file in sysfs that allows it, and what to write there to allow it again.
struct PowerSwitch {
  std::string path;
  std::string value;
  bool operator==(const PowerSwitch&) const = default;
};

// Those that are on for the device in this port.
std::vector<PowerSwitch> find_power_switches(std::string_view port,
                                             const host::SystemFiles& files = {});

// Returns a line for each failure. A switch that has gone with its device is none.
std::vector<std::string> switch_off(const std::vector<PowerSwitch>& switches,
                                    const host::SystemFiles& files = {});

}  // namespace usbeth::usb
