// What `ethtool` and sysfs set in a kernel driver, which starts afresh with its defaults.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/ethtool.hpp"

namespace usbeth::netlink {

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

// Whether any feature of one of the feature_groups() is.
bool is_switched_off(const DriverTuning& tuning, const std::string& group);

// What ethtool can set on a TAP.
struct TapTuning {
  std::map<std::string, bool> offloads;  // by feature group
  std::optional<LinkModes> modes;
};

TapTuning read_tap_tuning(const std::string& tap);
// Makes the same changes to `tuning` as lead from `before` to `after`.
DriverTuning with_changes(DriverTuning tuning, const TapTuning& before, const TapTuning& after);

}  // namespace usbeth::netlink
