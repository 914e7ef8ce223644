// What usbeth knows of a family of chips before it drives one.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "usbeth/transport.hpp"
#include "usbeth/usb.hpp"

namespace usbeth {

class Chip;
struct ChipOptions;
struct Firmware;

struct ChipIdentity {
  std::string name;     // the silicon, such as "RTL8153A" or "unknown Realtek chip"
  std::string version;  // such as "0x5c30"
  bool supported = false;
  unsigned top_mbit = 1000;  // at the speed of its USB link
  std::string_view family;   // where one USB ID can hide chips of several
  unsigned max_mtu = 1500;   // some options allow less
};

struct ChipFamily {
  std::string_view name;                      // as users choose it
  std::string_view title;                     // as its maker writes it
  std::span<const std::string_view> aliases;  // in lower case
  std::span<const UsbId> ids;

  // Only reads, so it is safe while the kernel's driver is bound.
  ChipIdentity (*identify)(ControlPipe& pipe) = nullptr;
  UsbSpeed (*best_speed)(const UsbDeviceInfo& device) = nullptr;
  // Makes no request; throws UsageError for options that the chip cannot follow.
  std::unique_ptr<Chip> (*make)(ControlPipe& pipe, const ChipOptions& options) = nullptr;
  // Null if the family takes none. Without a file it looks in the system's folders, and sets
  // `warning` if it finds nothing. Throws Error for a file that is damaged, or is not for this
  // chip.
  std::optional<Firmware> (*find_firmware)(const ChipIdentity& chip,
                                           const std::optional<std::string>& file,
                                           std::string& warning) = nullptr;
  unsigned top_mbit = 1000;
};

// The family that the chip itself names, or else the one that its ID suggests.
inline const ChipFamily* family_named(std::string_view name, std::span<const ChipFamily> families,
                                      const ChipFamily* by_id) {
  for (const ChipFamily& family : families) {
    if (family.name == name) return &family;
  }
  return by_id;
}

// Null if none lists it.
inline const ChipFamily* family_listing(UsbId id, std::span<const ChipFamily> families) {
  for (const ChipFamily& family : families) {
    for (const UsbId listed : family.ids) {
      if (listed == id) return &family;
    }
  }
  return nullptr;
}

}  // namespace usbeth
