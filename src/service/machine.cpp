#include "service/machine.hpp"

#include <fmt/format.h>

namespace usbeth::service {

void fit_urbs_to_controller(ChipOptions& options, std::string_view controller_driver) {
  // Larger bulk transfers have crashed the kernel of a Raspberry Pi 3.
  if (controller_driver != "dwc_otg") return;
  for (auto* size : {&options.rx_urb_size, &options.tx_urb_size}) *size = size->value_or(16384);
}

MacAddress substitute_address(const UsbDeviceInfo& device, const host::SystemFiles& files) {
  const std::string identity =
      fmt::format("{} {} {} {}", files.read("/etc/machine-id").value_or(""), device.port,
                  format_usb_id(device.id), device.serial);
  // FNV-1a, because std::hash may change between releases.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : identity) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  MacAddress address{0x02};  // locally administered
  for (std::size_t i = 1; i < address.size(); ++i) {
    address[i] = static_cast<std::uint8_t>(hash >> (64 - 8 * i));
  }
  return address;
}

}  // namespace usbeth::service
