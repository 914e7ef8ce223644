#include "r8152/family.hpp"

#include <fmt/core.h>

#include <array>

#include "r8152/patch_file.hpp"
#include "r8152/version.hpp"

namespace usbeth::drivers::r8152 {
namespace {

constexpr std::array<std::string_view, 2> aliases{"rtl8153", "r8152"};
constexpr std::array<std::string_view, 1> rtl8156_aliases{"rtl8156"};

// An ID does not say which silicon is behind it; the version code does.
// clang-format off
constexpr auto ids = std::to_array<UsbId>({
    {0x0bda, 0x8050}, {0x0bda, 0x8053}, {0x0bda, 0x8152}, {0x0bda, 0x8153},  // Realtek
    {0x045e, 0x07ab}, {0x045e, 0x07c6}, {0x045e, 0x0927}, {0x045e, 0x0c5e},  // Microsoft
    {0x04e8, 0xa101},  // Samsung
    {0x0955, 0x09ff},  // Nvidia
    {0x13b1, 0x0041},  // Linksys
    {0x17ef, 0x304f}, {0x17ef, 0x3054}, {0x17ef, 0x3062}, {0x17ef, 0x3069},  // Lenovo
    {0x17ef, 0x3082}, {0x17ef, 0x3098}, {0x17ef, 0x7205}, {0x17ef, 0x720c},
    {0x17ef, 0x7214}, {0x17ef, 0x721e}, {0x17ef, 0xa359}, {0x17ef, 0xa387},
    {0x2357, 0x0601},  // TP-Link
    {0x413c, 0xb097},  // Dell
});
constexpr auto rtl8156_ids = std::to_array<UsbId>({
    {0x0bda, 0x8155}, {0x0bda, 0x8156},  // Realtek
    {0x0bda, 0x8157},  // only so that it is refused by name
    {0x0b05, 0x1976},  // ASUS
    {0x2001, 0xb301},  // D-Link
    {0x20f4, 0xe02b},  // TRENDnet
});
// clang-format on

ChipIdentity identify(ControlPipe& pipe) {
  Registers registers(pipe);
  const Version version = read_version(registers);
  return {
      fmt::format("{}{}", version.name, is_dell_tb16(pipe.device()) ? " in a Dell TB16 dock" : ""),
      fmt::format("{:#06x}", version.code),
      version.supported(),
      version.top_mbit_at(pipe.device().speed),
      version.family(),
      version.supported() ? version.revision->max_mtu : 0};
}

// Of the USB 2 chips, only those under Realtek's own IDs can be told without asking.
UsbSpeed best_speed(const UsbDeviceInfo& device) {
  const bool rtl8152 = device.id == UsbId{0x0bda, 0x8050} || device.id == UsbId{0x0bda, 0x8152};
  return rtl8152 ? UsbSpeed::high : UsbSpeed::super;
}

}  // namespace

ChipFamily family() {
  return {.name = "r8153",
          .title = "RTL8153",
          .aliases = aliases,
          .ids = ids,
          .identify = identify,
          .best_speed = best_speed,
          .make = make_chip,
          .find_firmware = find_firmware};
}

ChipFamily rtl8156_family() {
  return {.name = "r8156",
          .title = "RTL8156",
          .aliases = rtl8156_aliases,
          .ids = rtl8156_ids,
          .identify = identify,
          .best_speed = best_speed,
          .make = make_rtl8156,
          .find_firmware = find_firmware,
          .top_mbit = 2500};
}

}  // namespace usbeth::drivers::r8152
