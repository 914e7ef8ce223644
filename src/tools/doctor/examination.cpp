#include "doctor/examination.hpp"

#include <fmt/core.h>

#include "usb/driver_disc.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {

std::string Examination::fact(const std::string& name) const {
  const auto found = live.find(name);
  return found != live.end() ? found->second : "";
}

void Examination::ok(std::string topic, std::string fact) {
  add(Level::ok, std::move(topic), std::move(fact), "", {});
}

void Examination::add(Level level, std::string topic, std::string fact, std::string effect,
                      Fix fix) {
  if (this->fact("sudo") == "needless") {
    constexpr std::string_view sudo = "sudo ";
    for (std::size_t at = 0; (at = fix.command.find(sudo, at)) != std::string::npos;)
      fix.command.erase(at, sudo.size());
  }
  Finding finding{subject,         std::move(topic),  level,
                  std::move(fact), std::move(effect), std::move(fix)};
  constexpr std::size_t longest = 1000;  // a damaged file may hold anything
  for (std::string* text : {&finding.subject, &finding.fact, &finding.effect, &finding.fix.words,
                            &finding.fix.command}) {
    *text = printable(text->substr(0, longest));
  }
  findings.push_back(std::move(finding));
}

std::vector<Finding> examine(const host::SystemFiles& files, const LiveFacts& live,
                             std::span<const ChipFamily> families) {
  Examination exam{files, live, usb::list_devices(files)};
  for (const usb::Device& device : exam.devices) {
    if (usb::is_driver_disc(device)) {
      const std::string remedy = usb::driver_disc_remedy(device);
      const std::size_t colon = remedy.find(": ");  // before its command
      exam.subject = "port " + device.info.port;
      exam.add(Level::problem, "chip",
               fmt::format("{} ({})", usb::driver_disc_name, format_usb_id(device.info.id)),
               "it has no network interface", {remedy.substr(0, colon), remedy.substr(colon + 2)});
    }
    const ChipFamily* family = family_listing(device.info.id, families);
    if (family != nullptr)
      family = family_named(exam.fact(device.info.port + ".family"), families, family);
    const std::string tap = exam.fact(device.info.port + ".tap");
    if (family == nullptr && tap.empty() && !usb::has_ethernet_interface(device, files)) continue;
    exam.adapters.push_back({exam, device, family,
                             host::controller_of_port(device.info.port, files), !tap.empty(),
                             tap.empty() ? device.network_interface : tap});
  }
  for (const ExaminedAdapter& adapter : exam.adapters) {
    const std::string port = "port " + adapter.device.info.port;
    exam.subject =
        adapter.interface.empty() ? port : fmt::format("{} ({})", adapter.interface, port);
    examine_driver(exam, adapter);
    examine_usb(exam, adapter);
    if (adapter.interface.empty()) continue;
    examine_link(exam, adapter);
    examine_packet_work(exam, adapter);
  }
  examine_interrupts(exam);
  examine_machine(exam);
  return std::move(exam.findings);
}

}  // namespace usbeth::doctor
