#include "service/machine.hpp"

#include <fmt/format.h>

#include "usbeth/log.hpp"

namespace usbeth::service {

void fit_urbs_to_controller(ChipOptions& options, std::string_view controller_driver,
                            bool scatter_gather) {
  // Without scatter-gather libusb cuts a longer transfer into several URBs, and the next can start
  // before a short one is noticed. With dwc_otg longer ones have crashed a Raspberry Pi 3.
  constexpr std::size_t longest = 16384;
  if (scatter_gather && controller_driver != "dwc_otg") return;
  if (options.rx_urb_size > longest || options.tx_urb_size > longest) {
    log::warning(
        fmt::format("URBs of more than {} bytes can lose frames on this USB controller ({})",
                    longest, printable(controller_driver)));
  }
  for (auto* size : {&options.rx_urb_size, &options.tx_urb_size}) *size = size->value_or(longest);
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
