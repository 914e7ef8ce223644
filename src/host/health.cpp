#include "host/health.hpp"

#include <algorithm>
#include <initializer_list>

#include "host/fields.hpp"

namespace usbeth::host {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
}

void note_flag(std::optional<bool>& flag, bool raised) { flag = flag.value_or(false) || raised; }

void note_heat(std::optional<double>& hottest, const std::optional<std::string>& millidegrees) {
  const auto value = number_in<int>(millidegrees.value_or(""));
  if (value && (!hottest || *value / 1000.0 > *hottest)) hottest = *value / 1000.0;
}

void read_thermal_class(Health& health, std::optional<double>& other, const SystemFiles& files) {
  for (const auto& name : files.list("/sys/class/thermal")) {
    const std::string folder = "/sys/class/thermal/" + name;
    const std::string type = files.read(folder + "/type").value_or("");
    if (name.starts_with("thermal_zone")) {
      const bool processor = mentions(type, {"cpu", "CPU", "soc", "core", "pkg"});
      note_heat(processor ? health.celsius : other, files.read(folder + "/temp"));
    } else if (mentions(type, {"cpufreq", "Processor"})) {  // a fan is a cooling device too
      if (const auto step = files.read_number(folder + "/cur_state")) {
        note_flag(health.throttled, *step > 0);
      }
    }
  }
}

void read_hwmon_class(Health& health, const SystemFiles& files) {
  for (const auto& name : files.list("/sys/class/hwmon")) {
    const std::string folder = "/sys/class/hwmon/" + name;
    const std::string sensor = files.read(folder + "/name").value_or("");
    if (sensor == "coretemp" || sensor == "k10temp") {
      note_heat(health.celsius, files.read(folder + "/temp1_input"));
    } else if (sensor == "rpi_volt") {
      if (const auto alarm = files.read_number(folder + "/in0_lcrit_alarm")) {
        note_flag(health.under_voltage, *alarm != 0);
      }
    }
  }
}

// A Raspberry Pi's firmware slows the processor without telling the kernel. These are the bits of
// `vcgencmd get_throttled`, and bits 16 and up say the same for the time since boot.
void read_pi_firmware(Health& health, const SystemFiles& files) {
  constexpr unsigned under_voltage = 1, capped = 2, throttled = 4, soft_heat_limit = 8;
  const std::string driver = "/sys/bus/platform/drivers/raspberrypi-firmware/";
  auto flags = files.read_number("/sys/devices/platform/soc/soc:firmware/get_throttled", 16);
  for (const auto& device : files.list(driver)) {
    if (!flags) flags = files.read_number(driver + device + "/get_throttled", 16);
  }
  if (!flags) return;
  note_flag(health.under_voltage, (*flags & under_voltage) != 0);
  health.had_under_voltage = (*flags >> 16 & under_voltage) != 0;
  note_flag(health.throttled, (*flags & (capped | throttled | soft_heat_limit)) != 0);
}

}  // namespace

Health read_health(const SystemFiles& files) {
  Health health;
  std::optional<double> other_zones;
  read_thermal_class(health, other_zones, files);
  read_hwmon_class(health, files);
  read_pi_firmware(health, files);
  if (!health.celsius) health.celsius = other_zones;
  health.throttle_events =
      files.read_number("/sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count");
  return health;
}

}  // namespace usbeth::host
