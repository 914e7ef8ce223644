// Which chip it is, who drives it, and with which firmware.
#include <fmt/core.h>

#include <algorithm>

#include "base/strings.hpp"
#include "doctor/advice.hpp"
#include "host/argv.hpp"
#include "host/fields.hpp"

namespace usbeth::doctor {
namespace {

// What to put before a command that needs the driver.
std::string load_own_driver(const ExaminedAdapter& adapter) {
  if (adapter.fact("own_driver_loaded") != "no") return "";
  return fmt::format("sudo modprobe {} && ", host::quote(adapter.fact("own_driver")));
}

// The first configuration of these chips is their maker's own.
Fix better_driver(const ExaminedAdapter& adapter) {
  const std::string supported = adapter.fact("supported"), driver = adapter.fact("own_driver");
  if (supported.empty()) {
    return {"to learn which other driver can take this version of the chip, run on its machine",
            "sudo usbeth doctor"};
  }
  // A driver that is loaded and has passed over a rare chip does not know it.
  const bool may_know_chip = supported == "yes" || (adapter.fact("own_driver_loaded") == "no" &&
                                                    !adapter.fact("chip").starts_with("unknown"));
  if (!driver.empty() && may_know_chip) {
    return {fmt::format("give it to {}, which makes a new interface without addresses", driver),
            load_own_driver(adapter) + write_command("1", adapter.usb_path("bConfigurationValue"))};
  }
  if (auto fix = try_usbeth(adapter))
    return {"this kernel has no other driver for it; " + fix->words, fix->command};
  return {"neither this kernel nor usbeth has another driver for it; try a newer kernel"};
}

void examine_chip(Examination& exam, const ExaminedAdapter& adapter) {
  const usb::Device& device = adapter.device;
  std::string name = adapter.fact("chip");
  if (name.empty() && adapter.family) name = fmt::format("{} family", adapter.family->title);
  if (name.empty()) name = host::trimmed(device.manufacturer + " " + device.info.product);
  const std::string driver = adapter.usbeth ? "usbeth" : device.kernel_driver();
  const std::string what = fmt::format("{} ({})", name, format_usb_id(device.info.id));
  const bool ncm = driver == "cdc_ncm";
  if (adapter.family && adapter.has_generic_driver() && (!ncm || adapter.family->top_mbit > 1000)) {
    exam.add(Level::note, "chip", fmt::format("{}, driven by the generic {}", what, driver),
             ncm ? "nothing is offloaded, and users report about half the speed"
                 : "every frame takes a transfer of its own, and nothing is offloaded",
             better_driver(adapter));
  } else if (!driver.empty() || device.claimed()) {
    exam.ok("chip", fmt::format("{}, driven by {}", what, driver.empty() ? "a program" : driver));
  } else if (!device.interfaces.empty()) {
    // `usbeth restore` changes no configuration, and the generic drivers shun most of these chips.
    exam.add(Level::problem, "chip", what + " has no driver", "it carries no traffic",
             device.configuration > 1
                 ? better_driver(adapter)
                 : Fix{.command = load_own_driver(adapter) + "sudo usbeth restore --keep-tuning"});
  } else if (exam.files.read(adapter.usb_path("bConfigurationValue")) == "") {
    exam.add(Level::problem, "chip", what + " has no USB configuration", "it carries no traffic",
             load_own_driver(adapter).empty() ? Fix{"replug it"} : better_driver(adapter));
  } else {
    exam.ok("chip", what);
  }
}

Fix install_firmware(const ExaminedAdapter& adapter) {
  const std::string os = adapter.exam.fact("os");
  Fix fix{adapter.usbeth ? "install Realtek's firmware, and then restart usbeth"
                         : "install Realtek's firmware, and then replug the adapter"};
  if (os.empty() || os == "debian" || os == "raspbian")
    fix.command = "sudo apt install firmware-realtek";
  if (os == "ubuntu") fix.command = "sudo apt install linux-firmware";
  if (os == "alpine") fix.command = "sudo apk add linux-firmware-rtl_nic";
  return fix;
}

// Without the chip's version, any of its family's files may be the right one.
std::string guess_patch(const ExaminedAdapter& adapter) {
  if (adapter.top_mbit() <= 100) return "none";
  const std::string prefix = lower_case(std::string(adapter.family->title));
  const auto is_its = [&](const std::string& name) { return name.starts_with(prefix); };
  if (std::ranges::any_of(adapter.exam.files.list("/lib/firmware/rtl_nic"), is_its))
    return "installed";
  return adapter.fact("access").empty() ? "" : "missing";
}

void examine_firmware(Examination& exam, const ExaminedAdapter& adapter) {
  if (!adapter.family || !adapter.family->find_firmware) return;
  if (!adapter.usbeth && adapter.device.kernel_driver() != "r8152") return;  // no other loads one
  const std::string version = adapter.fact("firmware");
  const std::string patch =
      adapter.fact("patch").empty() ? guess_patch(adapter) : adapter.fact("patch");
  const char* unpatched = "the chip runs without its maker's corrections";
  if (version.starts_with("rtl8153b-2 v2")) {
    exam.add(
        Level::note, "firmware", "it runs the patch " + version,
        "this version has been reported to cause timeouts",
        {"if it has any, put version 1 of rtl8153b-2.fw in /lib/firmware/rtl_nic, and replug it"});
  } else if (!version.empty()) {
    exam.ok("firmware", "it runs the patch " + version);
  } else if (patch == "installed") {
    exam.ok("firmware", "Realtek's patches are installed; none is known to be loaded");
  } else if (patch == "missing") {
    exam.add(Level::note, "firmware", "Realtek's firmware patch for it is not installed", unpatched,
             install_firmware(adapter));
  } else if (patch == "damaged") {
    exam.add(Level::note, "firmware", "its patch in /lib/firmware/rtl_nic is damaged", unpatched,
             {"reinstall the package of Realtek's firmware, and replug the adapter"});
  }
}

void examine_access(Examination& exam, const ExaminedAdapter& adapter) {
  if (!adapter.family) return;
  const std::string access = adapter.fact("access"), node = adapter.device.node();
  if (access == "yes") exam.ok("permissions", "this user may open " + node);
  if (access != "no") return;
  exam.add(Level::note, "permissions", "this user may not open " + node,
           "usbeth can neither drive it nor read a Realtek chip's version",
           {"run usbeth with sudo", "sudo usbeth doctor"});
}

void examine_firewall(Examination& exam, const ExaminedAdapter& adapter) {
  const std::string replaced = adapter.fact("rules_name");
  if (replaced.empty()) return;
  exam.add(Level::problem, "firewall",
           fmt::format("firewall or policy rules name {}, but its traffic uses {}", replaced,
                       adapter.interface),
           "those rules no longer apply, so what they blocked may get in",
           {"start usbeth without --tap, so that the TAP is called " + replaced});
}

}  // namespace

void examine_driver(Examination& exam, const ExaminedAdapter& adapter) {
  examine_chip(exam, adapter);
  examine_firmware(exam, adapter);
  examine_access(exam, adapter);
  examine_firewall(exam, adapter);
}

}  // namespace usbeth::doctor
