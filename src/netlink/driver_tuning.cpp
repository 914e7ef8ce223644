#include "netlink/driver_tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "host/system_files.hpp"

namespace usbeth::netlink {
namespace {

std::string sysfs_path(const std::string& interface, std::string_view file) {
  return fmt::format("/sys/class/net/{}/{}", interface, file);
}

// Without what only tells the link's state.
LinkModes as_wish(LinkModes modes) {
  if (!modes.negotiates) return {.mbit = modes.mbit, .full_duplex = modes.full_duplex};
  return {
      .advertised = modes.advertised, .negotiates = true, .advertises_2500 = modes.advertises_2500};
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
                           "gro_flush_timeout", "napi_defer_hard_irqs", "cdc_ncm/rx_max",
                           "cdc_ncm/tx_max", "cdc_ncm/tx_timer_usecs", "cdc_ncm/min_tx_pkt"}) {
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
  // Backwards through the alphabet, as cdc_ncm resets min_tx_pkt when rx_max or tx_max is set.
  for (const auto& [file, value] : std::views::reverse(tuning.files)) {
    const std::string path = sysfs_path(interface, file);
    if (files.read(path) != value) check(file, files.write(path, value + "\n"));
  }
  return problems;
}

bool is_switched_off(const DriverTuning& tuning, const std::string& group) {
  const Strings& members = feature_groups().at(group);
  return std::ranges::find_first_of(tuning.features_off, members) != tuning.features_off.end();
}

TapTuning read_tap_tuning(const std::string& tap) {
  TapTuning tuning{.modes = link_modes(tap)};
  auto features = list_features(tap);
  for (const auto& [group, members] : feature_groups()) {
    for (const auto& name : members) {
      if (!features[name].changeable) continue;
      tuning.offloads.try_emplace(group, true).first->second &= features[name].requested;
    }
  }
  return tuning;
}

DriverTuning with_changes(DriverTuning tuning, const TapTuning& before, const TapTuning& after) {
  for (const auto& [group, on] : after.offloads) {
    if (!before.offloads.contains(group) || before.offloads.at(group) == on) continue;
    Strings& from = on ? tuning.features_off : tuning.features_on;
    for (const auto& name : feature_groups().at(group)) {
      if (std::erase(from, name) != 0)
        (on ? tuning.features_on : tuning.features_off).push_back(name);
    }
  }
  if (!after.modes || (before.modes && as_wish(*before.modes) == as_wish(*after.modes)))
    return tuning;
  for (auto& [name, value] : tuning.settings) {
    if (name == "link modes") value = with_link_modes(value, *after.modes);
  }
  return tuning;
}

}  // namespace usbeth::netlink
