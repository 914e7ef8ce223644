#include <fmt/core.h>

#include "doctor/examination.hpp"
#include "host/fields.hpp"

namespace usbeth::doctor {

std::string ExaminedAdapter::fact(const std::string& name) const {
  return exam.fact(device.info.port + "." + name);
}

std::optional<std::uint64_t> ExaminedAdapter::count(const std::string& name) const {
  return host::number_in(fact(name));
}

std::string ExaminedAdapter::usb_path(const std::string& name) const {
  return fmt::format("/sys/bus/usb/devices/{}/{}", device.info.port, name);
}

std::string ExaminedAdapter::net_path(const std::string& name) const {
  return fmt::format("/sys/class/net/{}/{}", interface, name);
}

std::string ExaminedAdapter::usb_file(const std::string& name) const {
  return exam.files.read(usb_path(name)).value_or("");
}

std::string ExaminedAdapter::net_file(const std::string& name) const {
  return interface.empty() ? "" : exam.files.read(net_path(name)).value_or("");
}

std::optional<std::uint64_t> ExaminedAdapter::link_mbit() const {
  if (net_file("operstate") == "down") return std::nullopt;  // r8152 then reports 10
  const auto mbit = host::number_in(host::trimmed(net_file("speed")));
  return mbit > 0U ? mbit : std::nullopt;
}

// A SuperSpeed device on a slower link calls itself USB 2.1, as do many that are none.
std::optional<bool> ExaminedAdapter::can_do_super_speed() const {
  constexpr char super_speed_capability = 3;
  if (device.info.speed == UsbSpeed::super) return true;
  const std::string bos = usb_file("bos_descriptors");
  for (std::size_t at = 5; at + 2 < bos.size() && bos[at] > 0;
       at += static_cast<unsigned char>(bos[at])) {
    if (bos[at + 2] == super_speed_capability) return true;
  }
  if (const auto top = count("link_top"); top && *top <= 100) return false;
  if (family != nullptr) return family->best_speed(device.info) == UsbSpeed::super;
  if (!bos.empty() || host::trimmed(usb_file("version")) == "2.00") return false;
  return std::nullopt;
}

std::uint64_t ExaminedAdapter::top_mbit() const {
  if (const auto told = count("link_top")) return *told;
  if (family != nullptr && device.info.speed == UsbSpeed::super) return family->top_mbit;
  return can_do_super_speed() == true ? 1000 : 100;
}

bool ExaminedAdapter::has_generic_driver() const {
  const std::string driver = device.kernel_driver();
  return driver == "cdc_ether" || driver == "r8153_ecm" || driver == "cdc_ncm";
}

}  // namespace usbeth::doctor
