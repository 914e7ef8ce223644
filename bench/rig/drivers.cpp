#include "rig/drivers.hpp"

#include <array>
#include <list>
#include <vector>

#include "takeover/driver_switch.hpp"

namespace usbeth::rig {
namespace {

constexpr auto general_drivers = std::to_array<Driver>({
    {.name = "kernel"},
    {.name = "kernel-tuned", .tuned = true},
    {.name = "kernel-no-tso", .no_tso = true},
    {.name = "usbeth", .usbeth = true},
    {.name = "usbeth-single", .usbeth = true, .one_frame = true},
});

}  // namespace

std::span<const Driver> drivers() {
  static std::list<std::string> tuned_names;
  static const std::vector<Driver> all = [] {
    std::vector<Driver> made(general_drivers.begin(), general_drivers.end());
    for (const takeover::KernelDriver& each : takeover::kernel_drivers) {
      made.push_back({.name = each.name, .named = &each});
      made.push_back({.name = tuned_names.emplace_back(std::string(each.name) + "-tuned"),
                      .tuned = true,
                      .named = &each});
    }
    return made;
  }();
  return all;
}

Strings expand_all_drivers(const Strings& names) {
  Strings expanded;
  for (const auto& name : names) {
    if (name != "all") {
      expanded.push_back(name);
      continue;
    }
    for (const Driver& driver : general_drivers) expanded.emplace_back(driver.name);
  }
  return expanded;
}

}  // namespace usbeth::rig
