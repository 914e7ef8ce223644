#include "usb/driver_disc.hpp"

#include <fmt/core.h>

namespace usbeth::usb {

// Realtek's own ID, and TP-Link's.
bool is_driver_disc(const Device& device) {
  return device.info.id == UsbId{0x0bda, 0x8151} || device.info.id == UsbId{0x2357, 0x8151};
}

std::string driver_disc_remedy(const Device& device) {
  return fmt::format(
      "reset it, so that it returns as a network adapter: sudo usb_modeswitch -v {:04x} -p {:04x} "
      "-R",
      device.info.id.vendor, device.info.id.product);
}

std::string describe_driver_disc(const Device& device) {
  return fmt::format("port {} has {} ({}); {}", device.info.port, driver_disc_name,
                     format_usb_id(device.info.id), driver_disc_remedy(device));
}

}  // namespace usbeth::usb
