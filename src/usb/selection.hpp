// Which of the machine's USB devices are adapters, and which one the user means.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "usb/discovery.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::usb {

struct Adapter {
  Device device;
  const ChipFamily* family = nullptr;
};

// Every field that is set must match. A family with a USB ID that no family lists names a
// rebadged adapter.
struct Selector {
  const ChipFamily* family = nullptr;  // --chip
  std::optional<UsbId> usb_id;         // --usb-id
  std::optional<std::string> port;     // --port
};

// Reads "0bda:8153". Throws UsageError.
UsbId parse_usb_id(std::string_view text);

std::vector<Adapter> find_adapters(std::span<const Device> devices,
                                   std::span<const ChipFamily> families,
                                   const Selector& selector = {});

// Throws Error unless exactly one adapter matches, and UsageError for a malformed port path.
Adapter select_adapter(std::span<const Device> devices, std::span<const ChipFamily> families,
                       const Selector& selector);

// Asks the chip what it is, beside whichever driver has it. Throws UsbError.
ChipIdentity identify(const Adapter& adapter);

}  // namespace usbeth::usb
