// The way from the adapter to its controller.
#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "doctor/advice.hpp"
#include "host/fields.hpp"
#include "usb/link_power.hpp"

namespace usbeth::doctor {
namespace {

Fix faster_port(const host::SystemFiles& files) {
  const bool has_usb3 =
      std::ranges::any_of(files.list("/sys/bus/usb/devices"), [&](const auto& name) {
        return name.starts_with("usb") &&
               files.read_number("/sys/bus/usb/devices/" + name + "/speed") >= 5000U;
      });
  if (!has_usb3) return {"use a machine with a USB 3 port; this one shows none"};
  return {
      "plug it straight into a USB 3 port (blue), in one quick push; if it is in one, change "
      "the cable or turn a USB-C plug over"};
}

void examine_usb_speed(Examination& exam, const ExaminedAdapter& adapter) {
  const usb::Device& device = adapter.device;
  if (device.speed_mbit == 0) return;
  const std::string now = fmt::format("USB runs at {} Mbit/s", device.speed_mbit);
  if (device.info.speed == UsbSpeed::super) return exam.ok("usb-speed", now + " (USB 3)");
  if (device.info.speed != UsbSpeed::high) {
    return exam.add(Level::problem, "usb-speed", now + " (USB 1)", "traffic stops below 10 Mbit/s",
                    {"plug it straight into another port, with another cable"});
  }
  const auto could = adapter.can_do_super_speed();
  if (could == false)
    return exam.ok("usb-speed", now + " (USB 2), the most that this adapter can do");
  if (const auto link = adapter.link_mbit(); link && *link <= 100) {
    return exam.ok("usb-speed", fmt::format("{} (USB 2), which is enough while the link runs at {}",
                                            now, *link));
  }
  exam.add(could ? Level::problem : Level::note, "usb-speed",
           now + (could ? " (USB 2), though the adapter can do 5000 (USB 3)" : " (USB 2)"),
           "traffic stops near 350 Mbit/s, for both directions together", faster_port(exam.files));
}

void examine_hubs(Examination& exam, const std::string& port) {
  Strings found;
  for (std::size_t dot = port.find('.'); dot != port.npos; dot = port.find('.', dot + 1)) {
    const auto hub = usb::find_device(port.substr(0, dot), exam.files).value_or(usb::Device{});
    found.push_back(fmt::format("{} at {} Mbit/s", port.substr(0, dot), hub.speed_mbit));
  }
  if (found.empty()) return exam.ok("hubs", "no hub is in the way");
  exam.add(Level::note, "hubs", fmt::format("it is behind the hub {}", fmt::join(found, ", and ")),
           "it shares the hub's bandwidth and power; on a Pi 4, hubs have corrupted USB 3 data",
           {"plug it straight into the machine, unless the hub is built in"});
}

void examine_link_power(Examination& exam, const ExaminedAdapter& adapter) {
  constexpr unsigned no_lpm_quirk = 0x400;
  Strings on;
  if (adapter.usb_file("power/usb3_hardware_lpm_u1") == "enabled") on.emplace_back("U1");
  if (adapter.usb_file("power/usb3_hardware_lpm_u2") == "enabled") on.emplace_back("U2");
  if (adapter.usb_file("power/usb2_hardware_lpm") == "enabled") on.emplace_back("L1");
  const std::string quirks = adapter.usb_file("quirks");
  if (on.empty() && quirks.empty()) return;
  const auto bits = host::number_in(quirks.substr(quirks.find('x') + 1), 16).value_or(0);
  const char* quirk = (bits & no_lpm_quirk) != 0 ? "a quirk forbids it for this USB ID"
                                                 : "no quirk forbids it for this USB ID";
  if (on.empty())
    return exam.ok("link-power", fmt::format("link power management is off; {}", quirk));
  Strings commands;
  for (const auto& each : usb::find_power_switches(adapter.device.info.port, exam.files)) {
    commands.push_back(write_command("0", each.path));
  }
  exam.add(Level::problem, "link-power",
           fmt::format("link power management is on ({}); {}", fmt::join(on, ", "), quirk),
           "these chips then lose transfers, and transmission times out",
           {fmt::format("add usbcore.quirks={}:k to the kernel's command line{}",
                        format_usb_id(adapter.device.info.id),
                        commands.empty() ? ", and reboot" : "; until the next boot, run"),
            fmt::to_string(fmt::join(commands, "; "))});
}

void examine_autosuspend(Examination& exam, const ExaminedAdapter& adapter) {
  const std::string control = adapter.usb_file("power/control");
  if (control == "on") exam.ok("autosuspend", "autosuspend is off");
  if (control != "auto") return;
  exam.add(Level::note, "autosuspend", "autosuspend is on",
           "the first frame after a pause waits for the adapter to wake, and some never do",
           {.command = write_command("on", adapter.usb_path("power/control"))});
}

}  // namespace

void examine_usb(Examination& exam, const ExaminedAdapter& adapter) {
  examine_usb_speed(exam, adapter);
  examine_hubs(exam, adapter.device.info.port);
  examine_link_power(exam, adapter);
  examine_autosuspend(exam, adapter);
}

}  // namespace usbeth::doctor
