#include "doctor/examination.hpp"

#include <fmt/core.h>

#include "host/argv.hpp"
#include "host/fields.hpp"
#include "usb/driver_disc.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {

std::string Examination::fact(const std::string& name) const {
  const auto found = live.find(name);
  return found != live.end() ? found->second : "";
}

bool Examination::is_overloaded(unsigned interrupt, unsigned cpu) const {
  return host::number_in(fact(fmt::format("cpu.{}.busy", cpu))) >= 85U &&
         host::number_in(fact(fmt::format("irq.{}.rate", interrupt))) >= 1000U;
}

void Examination::ok(std::string topic, std::string fact) {
  add(Level::ok, std::move(topic), std::move(fact), "", "");
}

void Examination::add(Level level, std::string topic, std::string fact, std::string effect,
                      std::string fix) {
  Finding finding{subject,         std::move(topic),  level,
                  std::move(fact), std::move(effect), std::move(fix)};
  constexpr std::size_t longest = 1000;  // a damaged file may hold anything
  for (std::string* text : {&finding.subject, &finding.fact, &finding.effect, &finding.fix}) {
    *text = printable(text->substr(0, longest));
  }
  findings.push_back(std::move(finding));
}

std::string write_command(std::string_view value, const std::string& path) {
  return fmt::format("echo {} | sudo tee {}", value, host::quote(path));
}

std::vector<Finding> examine(const host::SystemFiles& files, const LiveFacts& live,
                             std::span<const ChipFamily> families) {
  Examination exam{files, live, usb::list_devices(files)};
  for (const usb::Device& device : exam.devices) {
    if (usb::is_driver_disc(device)) {
      exam.subject = "port " + device.info.port;
      exam.add(Level::problem, "chip",
               fmt::format("{} ({})", usb::driver_disc_name, format_usb_id(device.info.id)),
               "it has no network interface", usb::driver_disc_remedy(device));
    }
    const ChipFamily* family = family_listing(device.info.id, families);
    if (family != nullptr)
      family = family_named(exam.fact(device.info.port + ".family"), families, family);
    const bool driven = live.contains(device.info.port + ".tap");
    if (family == nullptr && !driven && !usb::has_ethernet_interface(device, files)) continue;
    exam.adapters.push_back({device, family, host::controller_of_port(device.info.port, files)});
  }
  for (const ExaminedAdapter& adapter : exam.adapters) examine_adapter(exam, adapter);
  examine_interrupts(exam);
  examine_machine(exam);
  return std::move(exam.findings);
}

}  // namespace usbeth::doctor
