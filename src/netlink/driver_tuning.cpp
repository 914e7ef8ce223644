#include "netlink/driver_tuning.hpp"

#include <fmt/core.h>

#include "host/system_files.hpp"

namespace usbeth::netlink {
namespace {

std::string sysfs_path(const std::string& interface, std::string_view file) {
  return fmt::format("/sys/class/net/{}/{}", interface, file);
}

}  // namespace

DriverTuning read_driver_tuning(const std::string& interface) {
  DriverTuning tuning;
  for (const auto& [name, feature] : list_features(interface)) {
    if (!feature.changeable) continue;
    (feature.requested ? tuning.features_on : tuning.features_off).push_back(name);
  }
  for (const auto& name : driver_setting_names()) {
    EthtoolWords value = read_driver_setting(interface, name);
    if (!value.empty()) tuning.settings.push_back({name, std::move(value)});
  }
  for (const char* file : {"queues/rx-0/rps_cpus", "queues/rx-0/rps_flow_cnt", "threaded",
                           "gro_flush_timeout", "napi_defer_hard_irqs"}) {
    const auto value = host::SystemFiles().read(sysfs_path(interface, file));
    if (value) tuning.files[file] = *value;
  }
  return tuning;
}

Strings apply_driver_tuning(const DriverTuning& tuning, const std::string& interface) {
  Strings problems;
  const auto check = [&](const std::string& what, std::error_code error) {
    if (!error) return;
    problems.push_back(fmt::format("cannot set {} of {}: {}", what, interface, error.message()));
  };
  auto features = list_features(interface);
  for (const bool on : {true, false}) {
    for (const auto& name : on ? tuning.features_on : tuning.features_off) {
      if (features[name].requested != on) check(name, request_feature(interface, name, on));
    }
  }
  for (const auto& [name, value] : tuning.settings) {
    if (read_driver_setting(interface, name) == value) continue;
    check("the " + name, write_driver_setting(interface, value));
  }
  const host::SystemFiles files;
  for (const auto& [file, value] : tuning.files) {
    const std::string path = sysfs_path(interface, file);
    if (files.read(path) != value) check(file, files.write(path, value + "\n"));
  }
  return problems;
}

}  // namespace usbeth::netlink
