// What `ethtool` and sysfs set in a kernel driver, which starts afresh with its defaults.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/ethtool.hpp"

namespace usbeth::netlink {

// Journals save these two by position; see undo/changes.hpp.
struct DriverSetting {
  std::string name;
  EthtoolWords value;
};

struct DriverTuning {
  Strings features_on;
  Strings features_off;
  std::vector<DriverSetting> settings;
  std::map<std::string, std::string> files;  // in /sys/class/net/NAME/
};

DriverTuning read_driver_tuning(const std::string& interface);
// Sets only what differs. Returns a line for each failure.
Strings apply_driver_tuning(const DriverTuning& tuning, const std::string& interface);

}  // namespace usbeth::netlink
