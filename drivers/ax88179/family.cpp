#include "ax88179/family.hpp"

#include <fmt/core.h>

#include <array>

#include "ax88179/shared.hpp"

namespace usbeth::drivers::ax88179 {
namespace {

constexpr UsbId ax88178a{0x0b95, 0x178a};
constexpr std::uint16_t release_772 = 0x0300;

constexpr auto ids = std::to_array<UsbId>({
    {0x0b95, 0x1790},  // ASIX
    ax88178a,
    {0x04b4, 0x3610},  // Cypress
    {0x04e8, 0xa100},  // Samsung
    {0x050d, 0x0128},  // Belkin
    {0x0711, 0x0179},  // MCT
    {0x07c9, 0x000e},  // Allied Telesis
    {0x07c9, 0x000f},
    {0x07c9, 0x0010},
    {0x0930, 0x0a13},  // Toshiba
    {0x0df6, 0x0072},  // Sitecom
    {0x17ef, 0x304b},  // Lenovo
    {0x2001, 0x4a00},  // D-Link
});

ChipIdentity identify(ControlPipe& pipe) {
  const UsbDeviceInfo& device = pipe.device();
  const std::string version = fmt::format("{:#06x}", device.release);
  switch (device.release) {
    case RELEASE_ORIGINAL:
      return {.name = device.id == ax88178a ? "AX88178A" : "AX88179",
              .version = version,
              .supported = true,
              .max_mtu = original_max_mtu};
    case RELEASE_A: {
      // Only the product string tells these two apart, if the maker has kept it.
      const bool named = device.product == "AX88179A" || device.product == "AX88179B";
      return {.name = named ? device.product : "AX88179A/B",
              .version = version,
              .supported = true,
              .max_mtu = native_max_mtu};
    }
    case release_772:
      return {"AX88772D/E", version};
    case 0x0400:
      return {"AX88279", version};
    default:
      return {"unknown ASIX chip", version};
  }
}

UsbSpeed best_speed(const UsbDeviceInfo& device) {
  return device.id == ax88178a || device.release == release_772 ? UsbSpeed::high : UsbSpeed::super;
}

}  // namespace

ChipFamily family() {
  return {.name = "ax88179",
          .title = "AX88179",
          .ids = ids,
          .identify = identify,
          .best_speed = best_speed,
          .make = make_chip};
}

}  // namespace usbeth::drivers::ax88179
